#include "data/preprocessing/reader_memory.h"

#include <gtest/gtest.h>

#include "data/arrays/array_file.h"
#include "data/files.h"
#include "data/samples/batch_reader.h"
#include "data/samples/sections.h"
#include "formats/npy_header.h"
#include "support/scratch_folder.h"

namespace nntrainer::test {
namespace {

using namespace std::string_literals;

std::shared_ptr<Dataset> open_within(const std::vector<std::string>& paths, const Shape& shape,
                                     int64_t limit) {
  SampleRequest request{.layout = {}, .labelled = false, .memory_limit = limit};
  request.layout.inputs.assign(paths.size(), {"x", DType::kF32, shape});
  return open_samples(paths, {}, {Section{"test_set"}, dataset_keys()}, request);
}

/// The limit that the refusal of a limit of 0 advises, having checked that no less will do.
int64_t advised_limit(const std::vector<std::string>& paths, const Shape& shape,
                      const std::string& culprit) {
  try {
    open_within(paths, shape, 0);
  } catch (const Error& error) {
    const std::string message = error.what();
    EXPECT_EQ(error.code(), Code::kOutOfMemory);
    EXPECT_TRUE(message.starts_with(culprit + ": ")) << message;
    EXPECT_NE(message.find("memory_budget"), std::string::npos) << message;
    const int64_t limit = std::stoll(message.substr(message.find(" needs ") + 7)) << 10;
    EXPECT_THROW(open_within(paths, shape, limit - 1024), Error);
    return limit;
  }
  ADD_FAILURE() << "nothing was refused";
  return 0;
}

/// The header of a grey JPEG of 4096 by `256 * height` pixels, without tables or pixels.
std::string jpeg_header(bool progressive, char height) {
  return cat("\xff\xd8\xff", progressive ? '\xc2' : '\xc0', "\0\x0b\x08"s, height,
             "\0\x10\0\1\1\x11\0"s, "\xff\xda\0\x08\1\1\0\0\0\0"s);
}

TEST(ReaderMemory, TheNeediestImageIsRefusedFromItsHeader) {
  const ScratchFolder folder;
  try {
    open_within({folder.write("plain.jpg", jpeg_header(false, 12))}, {1, 32, 32}, 0);
  } catch (const Error& error) {
    if (error.code() == Code::kNotSupported) GTEST_SKIP() << error.what();
    throw;
  }
  folder.write("a.jpg", jpeg_header(true, 6));
  const std::string neediest = folder.write("b.jpg", jpeg_header(true, 12));
  const int64_t limit = advised_limit({folder.path("")}, {1, 32, 32}, neediest);
  // A coefficient of two bytes for each pixel.
  EXPECT_NEAR(limit, 2 * 4096 * 3072, kUncountedBytes);
  EXPECT_EQ(open_within({folder.path("")}, {1, 32, 32}, limit)->size(), 3);
}

TEST(ReaderMemory, TheNamesOfAFolderCount) {
  const ScratchFolder folder;
  for (int k = 0; k < 1500; ++k)
    std::filesystem::create_directory(folder.path(cat(std::string(200, 'x'), k)));
  try {
    open_within({folder.path("")}, {1, 2, 2}, 0);
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), Code::kOutOfMemory) << error.what();
  }
}

TEST(ReaderMemory, AColumnMajorArrayIsTurnedAlikeUnderAnyLimit) {
  constexpr int64_t kSamples = 5;
  const Shape shape = {200, 300};
  std::string bytes = npy_header(DType::kF32, {kSamples, shape[0], shape[1]});
  bytes.replace(bytes.find("False"), 5, "True ");
  for (int64_t k = 0; k < kSamples * shape.count(); ++k) {
    const auto position = static_cast<float>(k);
    bytes.append(reinterpret_cast<const char*>(&position), sizeof position);
  }
  const ScratchFolder folder;
  const std::string path = folder.write("x.npy", bytes);
  const int64_t least = advised_limit({path, path}, shape, path);
  for (const int64_t limit : {least, int64_t{1} << 20, int64_t{1} << 40}) {
    const std::shared_ptr<Dataset> samples = open_within({path}, shape, limit);
    int64_t wrong = 0;
    BatchReader reader(*samples, 1);
    for (int64_t index = 0; index < kSamples; ++index) {
      const float* next = reader.next().inputs[0].data<float>();
      for (int64_t k = 0; k < shape.count(); ++k) {
        const int64_t stored = index + kSamples * (k / shape[1] + shape[0] * (k % shape[1]));
        wrong += next[k] == static_cast<float>(stored) ? 0 : 1;
      }
    }
    EXPECT_EQ(wrong, 0) << limit;
  }
}

}  // namespace
}  // namespace nntrainer::test
