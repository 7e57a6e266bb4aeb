#include "formats/tensor_source.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/random.h"
#include "formats/safetensors.h"
#include "import/onnx/file/file.h"
#include "onnx/small_model.h"

namespace nntrainer::test {
namespace {

using testing::HasSubstr;

/// Hands over the numbers as doubles, in pieces of random lengths.
TensorSource as_doubles(const Tensor& numbers, const Random& random) {
  return {"t", StoredType::kF64, numbers.shape(), [=](const ByteSink& sink) {
            const std::vector<double> wide(numbers.data(), numbers.data() + numbers.count());
            for (int64_t done = 0, count = 0; done < numbers.count(); done += count) {
              count = std::min<int64_t>(1 + random.below(done, 50'000), numbers.count() - done);
              sink(&wide[done], count * 8);
            }
          }};
}

TEST(TensorSource, FillsAnyViewFromPiecesOfAnyLength) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const Random random(seed);
    const auto extent = [&](int k, int most) {
      return 1 + static_cast<int64_t>(random.below(k, most));
    };
    const Tensor numbers = random_tensor({extent(0, 4), extent(1, 200), extent(2, 400)}, seed);
    const Axes layout = std::array{Axes{0, 1, 2}, Axes{2, 0, 1}, Axes{1, 2, 0}}[seed % 3];
    for (const TensorSource& source : {TensorSource::of("t", numbers), as_doubles(numbers, random)})
      EXPECT_TRUE(same_bits(source.copy(layout), numbers.permuted(layout).clone())) << seed;
  }
}

TEST(TensorSource, ComesFromAPathADescriptorOrMemoryInEachFormat) {
  const ScratchFolder folder;
  const TensorSource weight = small_model().initializers[0];
  ASSERT_GE(weight.byte_count(), TensorSource::kSmallestMapping);
  write_safetensors(folder.path("w"), {weight}, {});
  const std::vector<std::pair<std::string, TensorSource (*)(const InputFile&)>> formats = {
      {file_bytes(folder.path("w")),
       [](const InputFile& file) { return SafetensorsFile(file).tensors().begin()->second; }},
      {serialized(small_model()),
       [](const InputFile& file) { return onnx::parse_file(file).initializers[0]; }},
  };
  for (const auto& [bytes, first_tensor] : formats) {
    std::vector<InputFile> files = {InputFile(folder.write("whole", bytes)),
                                    InputFile::in_memory(bytes.data(), std::ssize(bytes), "m")};
    for (const int64_t offset : {3, 4100}) {
      const std::string path = folder.write(cat(offset), std::string(offset, 'x') + bytes + "end");
      const Descriptor archive(open(path.c_str(), O_RDONLY | O_CLOEXEC));
      files.emplace_back(archive.get(), offset, std::ssize(bytes), "asset");
    }
    for (const InputFile& file : files) {
      const Tensor loaded = first_tensor(file).load();
      EXPECT_EQ(reinterpret_cast<uintptr_t>(loaded.raw()) % sizeof(float), 0);
      EXPECT_TRUE(same_bits(loaded, weight.load()));
      *loaded.data() = 42;
      EXPECT_TRUE(same_bits(first_tensor(file).load(), weight.load()));
    }
  }
}

TEST(TensorSource, AnIndexStandsForItsShards) {
  const ScratchFolder folder;
  const TensorSource a = weights("a", {3, 2});
  const TensorSource b = weights("b", {5});
  write_safetensors(folder.path("1.safetensors"), {a}, {});
  write_safetensors(folder.path("2.safetensors"), {b}, {});
  const auto opened = [&](std::string_view shard_of_b) {
    return SafetensorsFile(InputFile(folder.write(
        "w.index.json", cat(R"({"weight_map":{"a":"1.safetensors","b":")", shard_of_b, "\"}}"))));
  };
  const SafetensorsFile whole = opened("2.safetensors");
  whole.verify();
  EXPECT_TRUE(same_bits(whole.tensors().at("a").load(), a.load()));
  EXPECT_TRUE(same_bits(whole.tensors().at("b").load(), b.load()));

  const auto refusal = [&](std::string_view shard) {
    return error_of([&] { opened(shard).verify(); });
  };
  EXPECT_THAT(refusal("1.safetensors"), HasSubstr("1.safetensors lacks b"));
  EXPECT_THAT(refusal("3.safetensors"), HasSubstr("3.safetensors is missing"));
  EXPECT_THAT(refusal("../2.safetensors"), HasSubstr("no .safetensors file beside it"));
  folder.write("3.safetensors", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_THAT(refusal("3.safetensors"), HasSubstr("Git LFS"));
  std::string damaged = file_bytes(folder.path("2.safetensors"));
  damaged[damaged.size() - 4] ^= 1;
  folder.write("3.safetensors", damaged);
  EXPECT_THAT(refusal("3.safetensors"), HasSubstr("checksum"));
}

}  // namespace
}  // namespace nntrainer::test
