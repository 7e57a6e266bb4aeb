#include <gtest/gtest.h>

#include <filesystem>

#include "model/model.h"
#include "model/weights/weights.h"
#include "small_model.h"
#include "support/ini_text.h"

namespace nntrainer::test {
namespace {

constexpr int64_t kWidth = 256;
constexpr int kLayers = 6;
constexpr int64_t kMatrixBytes = kWidth * kWidth * 4;

/// Ids through a table, a convolution and some matrices, all frozen, with biases that train.
class Streaming : public testing::Test {
 protected:
  void SetUp() override {
    ModelFile file{.opset = 18,
                   .nodes = {{"Gather", {"table", "ids"}, {"rows"}, {}, "/table"},
                             {"Add", {"rows", "first.bias"}, {"image"}, {}, "/first"},
                             {"Conv", {"image", "filters"}, {"map"}, {}, "/conv"},
                             {"Flatten", {"map"}, {"x0"}, {}, "/flatten"}},
                   .initializers = {weights("table", {20000, 2}), weights("first.bias", {2}),
                                    weights("filters", {kWidth, 32, 2, 2})},
                   .inputs = {{"ids", StoredType::kI64, {{"N", int64_t{32}, int64_t{2}}}}},
                   .outputs = {{cat("x", kLayers)}},
                   .metadata = {}};
    for (int k = 0; k < kLayers; ++k) {
      file.nodes.push_back({"Gemm",
                            {cat("x", k), cat("w", k), cat(k, ".bias")},
                            {cat("y", k)},
                            {{"transB", int64_t{k % 2}}},
                            cat("/gemm", k)});
      file.nodes.push_back({"Tanh", {cat("y", k)}, {cat("x", k + 1)}, {}, cat("/tanh", k)});
      file.initializers.push_back(weights(cat("w", k), {kWidth, kWidth}));
      file.initializers.push_back(weights(cat(k, ".bias"), {kWidth}));
    }
    folder.write("m.onnx", serialized(file));
  }

  Model load(const std::string& settings) const {
    return Model(
        ini(cat("[model] loss=mse batch_size=1 threads=2 ", settings, " [optimizer] type=sgd",
                " learning_rate=0.1 [net] train_biases=true backbone=", folder.path("m.onnx"))),
        {.poison = true});
  }

  Model smallest(const std::string& settings = "", int64_t more = 0) const {
    const int64_t bytes = load(settings).smallest_budget(Task::kTrain, 1) + more;
    return load(cat(settings, " memory_budget=", budget_text(bytes)));
  }

  ScratchFolder folder;
  const Batch batch = {{random_tensor({1, 32, 2}, 1, 0, 19999).cast(DType::kI64)},
                       {random_tensor({1, kWidth}, 2)}};
};

TEST_F(Streaming, EveryBudgetFromTheSmallestHoldsAndTrainsAlike) {
  for (const char* precision : {"precision=float32", "precision=int8"}) {
    Model free = load(precision);
    for (int step = 0; step < 2; ++step) free.train_step(batch);
    const int64_t least = free.smallest_budget(Task::kTrain, 1);
    for (int64_t more = 0; more < 8 * kMatrixBytes; more += kMatrixBytes * 3 / 4) {
      Model model = smallest(precision, more);
      const MemoryUse use = model.memory(Task::kTrain, 1);
      EXPECT_LE(use.total(), least + more);
      if (more == 0) {
        // Under half of the weights.
        EXPECT_LT(use.weights + use.derived + use.activations + use.scratch,
                  (kLayers + 2) * kMatrixBytes / 2);
      }
      for (int step = 0; step < 2; ++step) model.train_step(batch);
      expect_close(model.peek("net.first.bias"), Array(free.peek("net.first.bias")), 1e-5);
      expect_close(model.predict(batch)[0], Array(free.predict(batch)[0]), 1e-5);
    }
  }
}

TEST_F(Streaming, AWholeModelIsSavedAndLoadedWithoutRoomForIt) {
  Model model = smallest();
  model.train_step(batch);
  save_weights(model, folder.path("w.safetensors"));
  Model loaded = smallest();
  load_weights(loaded, InputFile(folder.path("w.safetensors")));
  EXPECT_EQ(loaded.train_step(batch), model.train_step(batch));
}

TEST_F(Streaming, OtherFrozenWeightsAreUsedOrRefusedWhole) {
  Model changed = load("");
  const float before = changed.evaluate(batch).loss;
  for (int k = 0; k < kLayers; ++k) changed.tensor(cat("net.w", k)).data()[0] = 3;
  *changed.tensor("net.0.bias").data() = 1;
  const float after = changed.evaluate(batch).loss;
  EXPECT_NE(after, before);
  save_weights(changed, folder.path("w.safetensors"));

  Model tight = smallest();
  const std::string error =
      error_of([&] { load_weights(tight, InputFile(folder.path("w.safetensors"))); });
  EXPECT_FLOAT_EQ(tight.evaluate(batch).loss, before);
  ASSERT_NE(error.find("is too small"), std::string::npos);
  Model roomy = load("memory_budget=" + error.substr(error.rfind(' ') + 1));
  load_weights(roomy, InputFile(folder.path("w.safetensors")));
  EXPECT_FLOAT_EQ(roomy.train_step(batch), after);
}

TEST_F(Streaming, ABadIndexAndAChangedFileAreNamed) {
  Model model = smallest();
  const Batch bad = {{batch.inputs[0].clone()}, batch.labels};
  *bad.inputs[0].data<int64_t>() = 20000;
  EXPECT_NE(error_of([&] { model.train_step(bad); }).find("20000 is outside"), std::string::npos);
  model.train_step(batch);
  std::filesystem::resize_file(folder.path("m.onnx"), kMatrixBytes);
  EXPECT_NE(error_of([&] { model.train_step(batch); }).find("m.onnx"), std::string::npos);
}

}  // namespace
}  // namespace nntrainer::test
