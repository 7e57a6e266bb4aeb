// Numbers are compared with ONNX Runtime and PyTorch in test/peer.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <protozero/pbf_writer.hpp>

#include "graph/leaf.h"
#include "import/onnx/importer.h"
#include "import/onnx/spelling/read_model.h"
#include "import/source/shared_file.h"
#include "kernels/matrix/quantized.h"
#include "model/model.h"
#include "model/random_batch.h"
#include "model/training/trainer.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/quantized.h"
#include "small_model.h"
#include "support/ini_text.h"
#include "support/op_case.h"

namespace nntrainer::test {
namespace {

using testing::HasSubstr;

class OnnxImport : public testing::Test {
 protected:
  Model load(const std::string& bytes, const std::string& keys = "") const {
    return Model(
        ini(cat("[model] threads=1 [net] backbone=", folder.write("m.onnx", bytes), " ", keys)));
  }
  std::string refusal(const std::string& bytes, const std::string& keys = "") const {
    return error_of([&] { load(bytes, keys); });
  }

  ScratchFolder folder;
  const std::string model = serialized(small_model());
};

TEST_F(OnnxImport, KeysChooseWhatTrains) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", ""},
      {"trainable=true", "first.weight first.bias second.weight second.bias last.weight"},
      {"train_from=second", "second.weight second.bias last.weight"},
      {"trainable=true train_from=/last/MatMul", "last.weight"},
      {"train=first", "first.weight first.bias"},
      {"train=s*.bias,last", "second.bias last.weight"},
      {"train_biases=true", "first.bias second.bias"},
      {"lora=last", "/last/MatMul.lora_A.weight /last/MatMul.lora_B.weight"},
      {"trainable=true cut=first", "first.weight first.bias"},
      {"trainable=true cut=a", "first.weight"},
  };
  for (const auto& [keys, expected] : cases) {
    const Model loaded = load(model, keys);
    std::vector<std::string> trained;
    for (const Parameter& parameter : loaded.network().parameters) {
      if (parameter.trainable) trained.push_back(parameter.name.substr(4));
    }
    EXPECT_EQ(join(trained, " "), expected) << keys;
  }
}

TEST_F(OnnxImport, WrongKeysNameTheCause) {
  EXPECT_THAT(refusal(model, "cut=secnd"), HasSubstr("did you mean second?"));
  EXPECT_THAT(refusal(model, "train=Tanh"), HasSubstr("Tanh names no weights"));
  EXPECT_THAT(refusal(model, "lora=firs"), HasSubstr("firs names no MatMul"));
  EXPECT_THAT(refusal(model, "lora_rank=4"), HasSubstr("needs lora"));
  EXPECT_THAT(refusal(model, "input_shape=100"),
              HasSubstr("x takes batch:128, but batch:100 arrives"));
}

TEST_F(OnnxImport, ListsAllUnsupportedOperatorsUnlessTheyAreCutOff) {
  ModelFile file = small_model();
  file.nodes[2].type = file.nodes[4].type = "Erfc";
  file.nodes[3].attributes["gamma"] = 1.0F;
  file.nodes[5].type = "Det";
  EXPECT_THAT(refusal(serialized(file)),
              HasSubstr("Det (/last/MatMul), Erfc (/first/Tanh and 1 more), Gemm with gamma"));
  EXPECT_EQ(refusal(serialized(file), "cut=b"), "nothing thrown");
}

TEST_F(OnnxImport, NodesMayComeInAnyOrderButNotInACycle) {
  ModelFile file = small_model();
  const Batch batch = RandomBatches(sample_layout(load(model).network()), 2, 1).next();
  const Tensor expected = load(model).predict(batch)[0].clone();
  for (size_t turn = 0; turn < file.nodes.size(); ++turn) {
    std::ranges::reverse(file.nodes);
    std::swap(file.nodes[turn], file.nodes[0]);
    EXPECT_TRUE(same_bits(load(serialized(file)).predict(batch)[0].clone(), expected));
  }
  file = small_model();
  file.nodes[0].inputs[0] = file.nodes[2].outputs[0];
  EXPECT_THAT(refusal(serialized(file)), HasSubstr("is computed from itself"));
}

TEST_F(OnnxImport, TheReferenceListsEveryOperator) {
  const std::string page = file_bytes("docs/reference/onnx.md");
  for (const auto list : {onnx::supported_operators, onnx::spelt_operators}) {
    for (const std::string_view type : list())
      EXPECT_THAT(page, HasSubstr(cat("`", type.substr(type.rfind('.') + 1), "`")));
  }
}

TEST_F(OnnxImport, FrozenWeightsAreMappedAndPrivateToEachModel) {
  Model first = load(model);
  Model second(first.description());
  const Tensor& weight = first.tensor("net.first.weight");
  const Descriptor maps(open("/proc/self/maps", O_RDONLY));
  std::string listing;
  std::array<char, 4096> piece{};
  for (ssize_t got = 0; (got = read(maps.get(), piece.data(), piece.size())) > 0;)
    listing.append(piece.data(), got);
  EXPECT_THAT(listing, HasSubstr(folder.path("m.onnx")));

  *weight.data() = 42;
  EXPECT_TRUE(same_bits(second.tensor("net.first.weight"), small_model().initializers[0].load()));
  EXPECT_EQ(file_bytes(folder.path("m.onnx")), model);
}

TEST_F(OnnxImport, AFileIsParsedOnceUntilItChanges) {
  const std::string path = folder.write("m.onnx", model);
  const auto first = shared_file(path, onnx::read_model);
  EXPECT_EQ(shared_file(path, onnx::read_model), first);
  folder.write("m.onnx", model);
  EXPECT_NE(shared_file(path, onnx::read_model), first);
}

/// The model with `last.weight` in another file.
std::string with_external_weight(const std::string& location, const std::string& offset = "0") {
  ModelFile file = small_model();
  file.initializers.pop_back();
  // Protocol Buffers merge a second graph into the first.
  std::string bytes = serialized(file);
  {
    protozero::pbf_writer whole(bytes);
    protozero::pbf_writer graph(whole, 7);
    protozero::pbf_writer tensor(graph, 5);
    for (const int extent : {4, 8}) tensor.add_int64(1, extent);
    tensor.add_int32(2, 1);
    tensor.add_string(8, "last.weight");
    tensor.add_int32(14, 1);
    for (const auto& [key, value] :
         {std::pair("location", location), std::pair("offset", offset)}) {
      protozero::pbf_writer entry(tensor, 13);
      entry.add_string(1, key);
      entry.add_string(2, value);
    }
  }
  return bytes;
}

TEST_F(OnnxImport, ExternalDataStaysInTheModelsFolder) {
  const Tensor numbers = random_tensor({4, 8}, 1);
  const std::string data =
      "odd" + std::string(reinterpret_cast<const char*>(numbers.raw()), numbers.bytes());
  folder.write("m.data", data);
  EXPECT_TRUE(
      same_bits(load(with_external_weight("m.data", "3")).tensor("net.last.weight"), numbers));
  EXPECT_THAT(refusal(with_external_weight("m.data", "4")), HasSubstr("cut short"));
  EXPECT_THAT(refusal(with_external_weight("m.data", "-1")), HasSubstr("cut short"));
  EXPECT_THAT(refusal(with_external_weight("gone.data")),
              HasSubstr("keep that file beside the model"));

  const ScratchFolder other;
  const std::string outside = other.write("private", data);
  std::filesystem::create_symlink(outside, folder.path("link"));
  for (const std::string& location :
       {outside, std::filesystem::relative(outside, folder.path("")).string(), std::string("link"),
        std::string()}) {
    EXPECT_THAT(refusal(with_external_weight(location)), HasSubstr("not inside the model's folder"))
        << location;
  }
}

TEST_F(OnnxImport, TheNetworkNamesEveryFileThatItReads) {
  folder.write("m.data", std::string(128, '\0'));
  const Model loaded = load(with_external_weight("m.data"));
  std::set<std::string> names;
  for (const InputFile& file : loaded.network().files)
    names.insert(std::filesystem::path(file.name()).filename());
  EXPECT_EQ(names, (std::set<std::string>{"m.data", "m.onnx"}));
}

TEST_F(OnnxImport, NoTensorComesFromARewrittenFile) {
  // Mapped, copied because it is small, and in the other file.
  for (const std::string name : {"first.weight", "first.bias", "last.weight"}) {
    folder.write("m.data", std::string(128, '\0'));
    Model loaded = load(with_external_weight("m.data"));
    const std::string path = folder.path(name == "last.weight" ? "m.data" : "m.onnx");
    const auto later = std::filesystem::last_write_time(path) + std::chrono::seconds(1);
    std::fstream(path, std::ios::in | std::ios::out).put('x');
    std::filesystem::last_write_time(path, later);
    EXPECT_THAT(error_of([&] { loaded.tensor("net." + name); }), HasSubstr("written into")) << name;
  }
}

/// Rows of a table for the input `ids`, and then `nodes`, which make y of them and of `second`.
std::string with_second_input(const std::string& second, StoredType element,
                              const std::vector<FileNode>& nodes) {
  const std::vector<Extent> extents = {"n", int64_t{4}};
  ModelFile file{
      .opset = 12,
      .nodes = {{"Gather", {"table", "ids"}, {"rows"}},
                {"Cast", {second}, {"number"}, {{"to", int64_t{1}}}},
                {"Unsqueeze", {"number"}, {"column"}, {{"axes", std::vector<int64_t>{2}}}}},
      .initializers = {weights("table", {9, 3}), TensorSource::of("one", Tensor::full({}, 1)),
                       TensorSource::of("low", Tensor::full({}, -1e9))},
      .inputs = {{"ids", StoredType::kI64, extents}, {second, element, extents}},
      .outputs = {{"y"}},
      .metadata = {}};
  file.nodes.insert(file.nodes.end(), nodes.begin(), nodes.end());
  return serialized(file);
}

TEST_F(OnnxImport, MarksOnlyWhatIsSurelyAMask) {
  using Nodes = std::vector<FileNode>;
  const Nodes hides = {{"Sub", {"one", "column"}, {"padding"}},
                       {"Mul", {"padding", "low"}, {"penalty"}},
                       {"Add", {"rows", "penalty"}, {"scores"}},
                       {"Softmax", {"scores"}, {"y"}}};
  const Nodes shifts = {{"Add", {"rows", "column"}, {"scores"}}, {"Softmax", {"scores"}, {"y"}}};
  const Nodes lowers = {{"Mul", {"column", "low"}, {"cost"}}, {"Add", {"rows", "cost"}, {"y"}}};
  const Nodes scales = {{"Mul", {"rows", "column"}, {"y"}}};
  const Nodes indexes = {{"Gather", {"table", "mask"}, {"more"}}, {"Add", {"rows", "more"}, {"y"}}};
  const std::vector<std::tuple<std::string, StoredType, Nodes, bool>> cases = {
      {"input.1", StoredType::kI64, hides, true},
      {"input.1", StoredType::kF32, hides, true},
      {"mask", StoredType::kI64, scales, true},
      {"counts", StoredType::kI64, scales, false},
      {"soft_mask", StoredType::kF32, scales, false},
      {"attention_mask", StoredType::kF32, shifts, false},
      {"price", StoredType::kI64, lowers, false},
      {"mask", StoredType::kI64, indexes, false},
  };
  for (const auto& [name, element, nodes, is_mask] : cases) {
    const Model loaded = load(with_second_input(name, element, nodes));
    EXPECT_FALSE(loaded.network().inputs[0].is_mask);
    EXPECT_EQ(loaded.network().inputs[1].is_mask, is_mask) << name << " " << nodes[0].type;
  }
  const std::string counted = with_second_input("counts", StoredType::kI64, scales);
  EXPECT_TRUE(load(counted, "pool=mean mask=counts").network().inputs[1].is_mask);
  EXPECT_THAT(refusal(counted, "pool=mean mask=count"), HasSubstr("did you mean counts?"));
  EXPECT_THAT(refusal(counted, "mask=counts"), HasSubstr("needs pool"));
}

TEST_F(OnnxImport, DamagedFilesGiveAnError) {
  ModelFile untyped = small_model();
  untyped.nodes[2].type.clear();
  EXPECT_THAT(refusal(serialized(untyped)), HasSubstr("without a type"));
  EXPECT_THAT(refusal(""), HasSubstr("empty"));
  EXPECT_THAT(refusal("<html>Not found</html>"), HasSubstr("not an ONNX model"));
  EXPECT_THAT(refusal("version https://git-lfs.github.com/spec/v1\n"), HasSubstr("Git LFS"));
  EXPECT_THAT(refusal(model.substr(0, model.size() - 1)), HasSubstr("cut short"));
  const Random random(0);
  for (uint64_t k = 0; k < 100; ++k) {
    std::string bytes = model;
    bytes[random.below(2 * k, 400)] = static_cast<char>(random.bits(2 * k + 1));
    try {
      load(bytes).plan(Task::kPredict, 2);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::AnyOf(HasSubstr("m.onnx"), HasSubstr("[net]")));
    }
  }
}

struct Quantized {
  kernels::Quantization format;
  Tensor original = random_tensor({format.rows, format.columns}, 7);
  Tensor codes = Tensor::zeros({format.code_bytes()}, DType::kU8);
  Tensor scales = Tensor::zeros(format.scale_shape());

  explicit Quantized(const kernels::Quantization& blocks) : format(blocks) {
    kernels::quantize(format, original.data(), codes.data<uint8_t>(), scales.data());
  }

  double scale(int64_t row, int64_t column) const {
    return scales
        .data()[row / format.block_rows * scales.shape()[1] + column / format.block_columns];
  }
  /// By the formula of ONNX's DequantizeLinear.
  double at(int64_t row, int64_t column) const {
    const int64_t bit = (row * format.columns + column) * format.bits;
    const int range = 1 << format.bits;
    const int code = (codes.data<uint8_t>()[bit / 8] >> bit % 8) % range;
    return (code < range / 2 ? code : code - range) * scale(row, column);
  }
  Value value(Graph& graph) const {
    return dequantize(constant(graph, codes), constant(graph, scales), format);
  }
};

Value fused(Value y) {
  return y.graph().simplifies() ? rewrite({&y, 1}, fuse_dequantize).front() : y;
}

OpCase product_case(const Quantized& matrix, bool transposed) {
  const int64_t k = transposed ? matrix.format.columns : matrix.format.rows;
  const int64_t n = matrix.original.count() / k;
  return {cat("product ", matrix.format.bits, " bits ", k, "x", n),
          {{2, k}, {n}},
          [=](const Values& x) {
            return fused(linear(x[0], matrix.value(x[0].graph()), x[1], transposed));
          },
          [=](const Arrays& x) {
            return generate({2, n}, [&](const Index& i) {
              double total = x[1].values[i[1]];
              for (int64_t j = 0; j < k; ++j)
                total += x[0].values[i[0] * k + j] *
                         (transposed ? matrix.at(i[1], j) : matrix.at(j, i[1]));
              return total;
            });
          }};
}

TEST(QuantizedOps, MatchTheReference) {
  const Quantized bytes({8, 21, 35, 8, 1});
  const Quantized halves({4, 9, 37, 1, 18});
  check_ops({product_case(bytes, false), product_case(bytes, true), product_case(halves, false),
             product_case(halves, true)});
}

TEST(QuantizedOps, RoundToTheNearestCodeAndLookUpRows) {
  // Large enough for a product to take it in several panels.
  for (const Quantized& matrix :
       {Quantized({8, 260, 259, 128, 1}), Quantized({4, 259, 261, 1, 32})}) {
    const Shape& shape = matrix.original.shape();
    const Array expected = generate(shape, [&](const Index& i) { return matrix.at(i[0], i[1]); });
    for (int64_t i = 0; i < shape.count(); ++i) {
      ASSERT_LE(std::abs(expected.values[i] - matrix.original.data()[i]),
                0.5001 * matrix.scale(i / shape[1], i % shape[1]));
    }
    Graph graph;
    const Value row = input(graph, "row", {DType::kI64, {1}});
    const Value pick = input(graph, "pick", {DType::kF32, {1, shape[0]}});
    const Program program{
        {row, pick},
        {fused(gather(matrix.value(graph), row, 0)), fused(matmul(pick, matrix.value(graph)))}};
    const Tensor one_hot = Tensor::zeros({1, shape[0]});
    one_hot.data()[131] = 1;
    for (const Tensor& y : run_program(program, {Tensor::full({1}, 131, DType::kI64), one_hot}))
      expect_close(y, generate({1, shape[1]}, [&](const Index& i) { return matrix.at(131, i[1]); }),
                   1e-6);
    EXPECT_THAT(error_of([&] {
                  run_program(program, {Tensor::full({1}, shape[0], DType::kI64), one_hot});
                }),
                HasSubstr("out of range"));
  }
}

}  // namespace
}  // namespace nntrainer::test
