#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "base/random.h"
#include "compiler/staging.h"
#include "graph/differentiate.h"
#include "graph/leaf.h"
#include "model/budget.h"
#include "model/model.h"
#include "ops/convolution.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "precision/bf16.h"
#include "support/ini_text.h"
#include "support/op_case.h"
#include "support/random_model.h"
#include "support/reference.h"

namespace nntrainer::test {
namespace {

/// To 8 significant bits, by the rounding of doubles.
Tensor rounded(const Tensor& x) {
  Tensor y = x.clone();
  for (float& number : std::span(y.data(), y.count())) {
    int exponent = 0;
    const double fraction = std::frexp(number, &exponent);
    number = static_cast<float>(std::ldexp(std::nearbyint(fraction * 256), exponent - 8));
  }
  return y;
}

/// The result and its operands' gradients must be float32's for rounded operands and a rounded
/// gradient, which are the first two inputs and the last. So the only error is that of the sums.
void expect_rounds_factors_alone(const std::vector<Shape>& shapes,
                                 const std::function<Value(const Values&)>& build,
                                 const std::string& what) {
  Graph graph;
  Values x;
  for (const Shape& shape : shapes)
    x.push_back(input(graph, cat(x.size()), {DType::kF32, to_dims(shape)}));
  const Value y = build(x);
  const Value dy = input(graph, "dy", y.type());
  Program program{x, differentiate(y, dy, Values{x[0], x[1]}, add)};
  program.inputs.push_back(dy);
  program.outputs.push_back(y);
  std::vector<Tensor> given;
  for (const Value each : program.inputs)
    given.push_back(random_tensor(bind_dims(each.dims(), {}), given.size()));
  std::vector<Tensor> short_ones = given;
  for (const size_t k : {size_t{0}, size_t{1}, given.size() - 1}) short_ones[k] = rounded(given[k]);
  const std::vector<Tensor> expected = run_program(program, short_ones);
  const std::vector<Tensor> actual = run_program(program, given, {.mixed = &kBf16});
  const std::vector<Tensor> threaded = run_program(program, given, {.threads = 3, .mixed = &kBf16});
  for (size_t k = 0; k < actual.size(); ++k) {
    expect_close(actual[k], Array(expected[k]), 2e-5, cat(what, ", result ", k));
    EXPECT_TRUE(same_bits(actual[k], threaded[k])) << what;
  }
}

TEST(Bf16Ops, ProductsRoundTheirFactorsAlone) {
  for_each_target([] {
    for (uint64_t seed = 0; seed < 16; ++seed) {
      const Random random(seed);
      const auto extent = [&](int k) {
        return 1 + static_cast<int64_t>(
                       random.below(k, seed % 3 == static_cast<uint64_t>(k) ? 600 : 70));
      };
      const int64_t m = extent(0);
      const int64_t k = extent(1);
      const int64_t n = extent(2);
      const bool turns_a = seed % 4 == 1;
      const bool turns_b = seed % 8 >= 4;
      expect_rounds_factors_alone(
          {turns_a ? Shape{k, m} : Shape{m, k}, turns_b ? Shape{n, k} : Shape{k, n}, {n}},
          [&](const Values& x) {
            return turns_a ? matmul(x[0], x[1], true, turns_b) : linear(x[0], x[1], x[2], turns_b);
          },
          cat(m, " by ", k, " by ", n));
    }
  });
}

TEST(Bf16Ops, ConvolutionsRoundTheirFactorsAlone) {
  for (const Window& window :
       {Window{}, Window{{3, 2, 1, 1, 0}, {2, 1, 2, 0, 1}}, Window{{1, 2}, {1, 2}}}) {
    expect_rounds_factors_alone(
        {{3, 21, 19, 48}, {window.rows.size, window.columns.size, 48, 80}, {80}},
        [&](const Values& x) { return convolution(x[0], x[1], x[2], window); },
        window_attributes(window));
  }
}

TEST(Bf16Ops, NanStaysInItsRow) {
  Graph graph;
  const Values x = {input(graph, "a", {DType::kF32, {2, 5}}),
                    input(graph, "b", {DType::kF32, {5, 3}})};
  const Tensor a = random_tensor({2, 5}, 1);
  a.data()[0] = std::bit_cast<float>(0x7fffffff);
  for_each_target([&] {
    const Tensor y =
        run_program({x, {matmul(x[0], x[1])}}, {a, random_tensor({5, 3}, 2)}, {.mixed = &kBf16})[0];
    for (int i = 0; i < 6; ++i) EXPECT_EQ(std::isnan(y.data()[i]), i < 3);
  });
}

constexpr const char* kSequences =
    " [a] type=lstm input_shape=1:24:20 unit=72 return_sequences=true"
    " [b] type=gru unit=40 return_sequences=true [c] type=layer_normalization axis=3"
    " [d] type=multi_head_attention input_layers=c,c,c num_heads=2"
    " [e] type=fully_connected unit=90 activation=gelu [f] type=fully_connected unit=3";
constexpr const char* kImages =
    " [a] type=conv2d input_shape=3:12:12 filters=32 kernel_size=3,3 padding=same disable_bias=true"
    " [b] type=batch_normalization activation=swish"
    " [c] type=conv2d filters=48 kernel_size=1,1 disable_bias=true [d] type=batch_normalization "
    "activation=swish"
    " [e] type=conv2d filters=40 kernel_size=3,3 stride=2,2 activation=tanh"
    " [f] type=flatten [g] type=fully_connected unit=3";

Model model_of(const char* layers, const std::string& settings) {
  return Model(ini(cat("[model] loss=mse batch_size=24 ", settings,
                       " [optimizer] type=sgd learning_rate=1", layers)),
               {.poison = true});
}

/// What a step takes from each parameter.
std::vector<Tensor> gradients_of(Model model) {
  std::vector<Tensor> gradients;
  for (const Parameter& parameter : model.network().parameters)
    gradients.push_back(model.peek(parameter.name).clone());
  model.train_step(random_batch(model.network(), 24, 1));
  for (size_t k = 0; k < gradients.size(); ++k)
    gradients[k].subtract_i(model.peek(model.network().parameters[k].name));
  return gradients;
}

TEST(Precision, Bf16GradientsAreWithinTheRoundingNoiseAtAnyThreadCount) {
  // Each of some 20 roundings on a path is off by at most 2^-9.
  constexpr double kNoise = 20 * 0x1p-9;
  for (const char* layers : {kSequences, kImages}) {
    const std::vector<Tensor> exact = gradients_of(model_of(layers, ""));
    const std::vector<Tensor> short_ones =
        gradients_of(model_of(layers, "precision=bf16 threads=1"));
    const std::vector<Tensor> threaded = gradients_of(model_of(layers, "precision=bf16 threads=3"));
    for (size_t k = 0; k < exact.size(); ++k) {
      EXPECT_LE(short_ones[k].subtract(exact[k]).l2norm(), kNoise * exact[k].l2norm()) << k;
      EXPECT_TRUE(same_bits(short_ones[k], threaded[k])) << k;
    }
    EXPECT_FALSE(same_bits(short_ones[0], exact[0]));
  }
}

TEST(Precision, Bf16HalvesWhatIsSavedAndRecomputesTheSameBits) {
  std::string layers = " [in] type=input input_shape=1:32:64";
  for (int k = 0; k < 24; ++k)
    layers += cat(" [l", k, "] type=fully_connected unit=64 activation=tanh");
  layers += " [norm] type=batch_normalization";  // which keeps the batch whole
  Model exact = model_of(layers.c_str(), "");
  Model halved = model_of(layers.c_str(), "precision=bf16");
  const int64_t layer_bytes = int64_t{24} * 32 * 64 * 4;
  EXPECT_LE(halved.plan(Task::kTrain, 24).arena_bytes,
            exact.plan(Task::kTrain, 24).arena_bytes / 2 + 3 * layer_bytes);
  const int64_t smallest = halved.smallest_budget(Task::kTrain, 24);
  ASSERT_LT(smallest, halved.memory(Task::kTrain, 24).total());
  const Batch batch = random_batch(halved.network(), 24, 1);
  Model tight = model_of(layers.c_str(), "precision=bf16 memory_budget=" + budget_text(smallest));
  for (Model* each : {&halved, &tight}) each->train_step(batch);
  EXPECT_TRUE(same_bits(halved.peek("l0.weight"), tight.peek("l0.weight")));
  EXPECT_EQ(count_allocations([&] { halved.train_step(batch); }), 0);
}

TEST(Precision, Bf16KeepsTheDigitsThatAMaximumIsFoundBy) {
  constexpr const char* kLayers =
      " [a] type=conv2d input_shape=2:16:16 filters=8 kernel_size=1,1"
      " [b] type=pooling2d pooling=global_max [c] type=flatten [d] type=activation activation=tanh";
  const std::vector<Tensor> exact = gradients_of(model_of(kLayers, ""));
  expect_close(gradients_of(model_of(kLayers, "precision=bf16"))[0], Array(exact[0]), 0x1p-7);
}

}  // namespace
}  // namespace nntrainer::test
