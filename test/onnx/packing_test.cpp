#include <gtest/gtest.h>
#include <array>

#include "base/random.h"
#include "compiler/staging.h"
#include "model/model.h"
#include "model/weights/delta.h"
#include "small_model.h"
#include "support/ini_text.h"
#include "support/random_model.h"

namespace nntrainer::test {
namespace {

struct Product {
  int64_t k = 300;
  int64_t n = 2000;
  bool transposed = false;
  bool has_bias = true;
};

class Packing : public testing::Test {
 protected:
  void write(const Product& p) const {
    FileNode node{"Gemm", {"x", "w"}, {"y"}, {{"transB", int64_t{p.transposed}}}, "/gemm"};
    if (p.has_bias) node.inputs.emplace_back("b");
    const Shape shape = p.transposed ? Shape{p.n, p.k} : Shape{p.k, p.n};
    folder.write("m.onnx", serialized({.opset = 18,
                                       .nodes = {node},
                                       .initializers = {weights("w", shape), weights("b", {p.n})},
                                       .inputs = {{"x", StoredType::kF32, {{"N", p.k}}}},
                                       .outputs = {{"y"}},
                                       .metadata = {}}));
  }

  Model load(const std::string& keys = "", const std::string& settings = "threads=2") const {
    return Model(ini(cat("[model] loss=mse ", settings, " [optimizer] type=sgd learning_rate=0.1",
                         " [net] backbone=", folder.path("m.onnx"), " ", keys)));
  }

  /// Weights whose storage a caller has had are never packed ahead.
  static Model unpacked(Model model) {
    for (const Parameter& parameter : model.network().parameters) model.tensor(parameter.name);
    return model;
  }

  static int64_t packed_bytes(Model& model, int64_t rows = 8) {
    return model.memory(Task::kPredict, rows).derived;
  }
  static Tensor answer(Model& model, const Batch& batch) { return model.predict(batch)[0].clone(); }

  ScratchFolder folder;
  const Batch batch = {{random_tensor({8, 300}, 1)}, {random_tensor({8, 2000}, 2)}};
};

TEST_F(Packing, GivesTheBitsOfTheUnpackedProduct) {
  int packed = 0;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const Random random(seed);
    const auto up_to = [&](int k, int most) {
      return 1 + static_cast<int64_t>(random.below(k, most));
    };
    const Product p{up_to(0, 1200), up_to(1, 400), seed % 2 == 0, seed % 3 != 0};
    const int64_t rows = up_to(2, seed % 4 < 2 ? 6 : 36);
    write(p);
    Model frozen = load();
    Model twin = unpacked(load("", "threads=1"));
    const Batch samples = {{random_tensor({rows, p.k}, seed)}};
    EXPECT_TRUE(same_bits(answer(frozen, samples), answer(twin, samples))) << seed;
    EXPECT_EQ(packed_bytes(twin, rows), 0);
    packed += packed_bytes(frozen, rows) > 0 ? 1 : 0;
  }
  EXPECT_GE(packed, 10);
}

TEST_F(Packing, IsMadeOnceAndAgainWhenItsSourceChanges) {
  write({});
  Model model = load();
  Model twin = unpacked(load());
  ASSERT_GE(packed_bytes(model), 300 * 2000 * 4);
  model.predict(batch);
  EXPECT_EQ(count_allocations([&] { model.predict(batch); }), 0);
  for (Model* each : {&model, &twin}) *each->tensor("net.w").data() = 5;
  EXPECT_TRUE(same_bits(answer(model, batch), answer(twin, batch)));
  for (Model* each : {&model, &twin})
    each->tensor_to_fill("net.w").assign(random_tensor({300, 2000}, 3));
  EXPECT_TRUE(same_bits(answer(model, batch), answer(twin, batch)));
}

TEST_F(Packing, GivesTheBitsOfUnpackedFiltersAndFollowsTheirChanges) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const auto up_to = [&](int k, int most) { return 1 + Random(seed).below(k, most); };
    const Description description = ini(
        cat("[model] loss=mse [optimizer] type=sgd learning_rate=0.1 [a] type=conv2d input_shape=",
            2 * up_to(0, 40), ":", 3 + up_to(1, 20), ":", 3 + up_to(2, 20),
            " filters=", 16 + 2 * up_to(3, 40), " kernel_size=", seed % 3 == 0 ? 1 : 3,
            " padding=same groups=", seed % 4 == 3 ? 2 : 1,
            " [b] type=batch_normalization activation=relu"));
    Model model(description);
    Model twin = unpacked(Model(description));
    const int64_t count = seed % 2 == 0 ? 1 : 3;
    const Batch samples = random_batch(model.network(), count, seed);
    const auto expect_alike = [&] {
      EXPECT_TRUE(same_bits(answer(model, samples), answer(twin, samples))) << seed;
    };
    expect_alike();
    EXPECT_GT(packed_bytes(model, count), 0);
    for (Model* each : {&model, &twin}) *each->tensor_to_fill("a.weight").data() = 2;
    expect_alike();
    // Storage that was asked for before a run may be written after it.
    const std::array held = {model.tensor("a.weight"), twin.tensor("a.weight")};
    expect_alike();
    for (const Tensor& weight : held) *weight.data() = 3;
    expect_alike();
    for (Model* each : {&model, &twin}) each->train_step(samples);
    expect_alike();
  }
}

TEST_F(Packing, GivesTheBitsOfConvolutionsThatDoNotTakeTurns) {
  for (const char* keys : {"kernel_size=3,3 padding=same", "kernel_size=5,3 stride=2,2 padding=2,1",
                           "kernel_size=2,3 stride=3,1 dilation=2,1 padding=9,0"}) {
    for (const int64_t count : {1, 2}) {
      const auto make = [&](int threads) {
        return Model(
            ini(cat(
                "[model] threads=", threads,
                " [a] type=conv2d input_shape=9:47:50 filters=72 kernel_size=1,1 activation=relu",
                " [b] type=conv2d filters=72 groups=72 ", keys,
                " [c] type=batch_normalization activation=relu6")),
            {.poison = true});
      };
      Model model = make(count == 1 ? 3 : 1);
      Model twin = unpacked(make(1));
      const Batch samples = {{random_tensor({count, 9, 47, 50}, count)}};
      EXPECT_TRUE(same_bits(answer(model, samples), answer(twin, samples))) << keys;
      EXPECT_EQ(std::ranges::count(model.plan(Task::kPredict, count).last.schedule.instructions,
                                   "pointwise_depthwise",
                                   [](const Instruction& each) { return each.op->name(); }),
                1);
      EXPECT_EQ(count_allocations([&] { model.predict(samples); }), 0);
    }
  }
}

TEST_F(Packing, ChangesNoHash) {
  write({});
  Model model = load();
  Model twin = unpacked(load());
  model.predict(batch);
  twin.predict(batch);
  EXPECT_EQ(hash_without(model, {}), hash_without(twin, {}));
}

TEST_F(Packing, YieldsToABudgetAndToTraining) {
  write({});
  Model free = load("train_biases=true");
  const Tensor expected = answer(free, batch);
  const int64_t roomy = free.memory(Task::kPredict, 8).total();
  for (const int64_t budget : {roomy, roomy - packed_bytes(free) / 2}) {
    Model model = load("train_biases=true", "threads=2 memory_budget=" + budget_text(budget));
    EXPECT_EQ(packed_bytes(model) > 0, budget == roomy);
    EXPECT_TRUE(same_bits(answer(model, batch), expected));
    const Reservation reserved(model, 100 << 10);
    EXPECT_EQ(packed_bytes(model), 0);
    EXPECT_TRUE(same_bits(answer(model, batch), expected));
  }
  free.train_step(batch);
  EXPECT_EQ(packed_bytes(free), 0);
}

}  // namespace
}  // namespace nntrainer::test
