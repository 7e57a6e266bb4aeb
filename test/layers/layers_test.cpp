// What the NNTrainer cases leave out: values that it gets wrong, random layers and optimizers.

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numbers>
#include <set>
#include <thread>

#include "graph/leaf.h"
#include "layers/registry.h"
#include "ops/custom.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "optimizers/optimizer.h"
#include "support/ini_text.h"
#include "support/op_case.h"
#include "support/random_model.h"

namespace nntrainer::test {
namespace {

using Floats = std::vector<float>;

Tensor tensor_of(const Shape& shape, const Floats& numbers) {
  const Tensor tensor = Tensor::zeros(shape);
  ensure(tensor.count() == std::ssize(numbers), "a number for each element");
  std::copy(numbers.begin(), numbers.end(), tensor.data());
  return tensor;
}

Floats floats_of(const Tensor& tensor) { return {tensor.data(), tensor.data() + tensor.count()}; }

void expect_floats(const Tensor& found, const Floats& expected) {
  expect_close(found, Array(tensor_of(found.shape(), expected)), 1e-6);
}

Model model_of(const std::string& layers,
               const std::string& optimizer = "type=sgd learning_rate=1") {
  return Model(ini(cat("[optimizer] ", optimizer, " [model] threads=1 ", layers)),
               {.poison = true});
}

Tensor predict(const std::string& layers, const std::vector<Tensor>& inputs) {
  return model_of(layers).predict({inputs}).front().clone();
}

template <typename Integer>
Value constant_indices(Graph& graph, const Shape& shape, const std::vector<Integer>& numbers) {
  const Tensor tensor = Tensor::zeros(shape, kDTypeOf<Integer>);
  std::copy(numbers.begin(), numbers.end(), tensor.data<Integer>());
  return constant(graph, tensor);
}

TEST(GatherOps, MatchTheReference) {
  const std::vector<int64_t> picks = {2, -1, 0, 2};
  const std::vector<int32_t> elements = {1, 1, 0, 2, 2, 2};
  check_ops({
      {"gather",
       {{2, 4, 5}},
       [&](const Values& x) {
         return gather(x[0], constant_indices(x[0].graph(), {2, 2}, picks), 1, true);
       },
       [&](const Arrays& x) {
         return generate({2, 2, 2, 5}, [&](const Index& i) {
           return x[0][{i[0], (picks[2 * i[1] + i[2]] + 4) % 4, i[3]}];
         });
       }},
      {"gather_elements",
       {{2, 3, 3}},
       [&](const Values& x) {
         return gather_elements(x[0], constant_indices(x[0].graph(), {1, 2, 3}, elements), 1);
       },
       [&](const Arrays& x) {
         return generate({2, 2, 3}, [&](const Index& i) {
           return x[0][{i[0], elements[3 * i[1] + i[2]], i[2]}];
         });
       }},
  });
}

TEST(Layers, AnIndexOutsideTheTableIsAnErrorThatChangesNothing) {
  Model model = model_of("loss=mse [e] type=embedding input_shape=2 in_dim=3 out_dim=1");
  const Floats before = floats_of(model.tensor("e.weight"));
  for (const float index : {3.0F, -0.5F, 1e30F, std::numeric_limits<float>::quiet_NaN()}) {
    const Batch batch{{tensor_of({1, 1, 1, 2}, {0, index})}, {Tensor::zeros({1, 1, 2, 1})}};
    EXPECT_NE(error_of([&] { model.train_step(batch); }).find("use 0 to 2"), std::string::npos);
  }
  EXPECT_EQ(floats_of(model.tensor("e.weight")), before);
  EXPECT_EQ(floats_of(model.predict({{tensor_of({1, 1, 1, 2}, {2.9F, 0})}})[0]),
            (Floats{before[2], before[0]}));
}

TEST(Layers, InputsAreNormalisedByBatchAndStandardisedBySample) {
  const std::string input = "[x] type=input input_shape=3 ";
  const Tensor x = tensor_of({2, 1, 1, 3}, {1, 2, 3, 0.1F, 0.1F, 0.1F});
  const float edge = std::sqrt(1.5F);
  expect_floats(predict(input + "normalization=true", {x}), {9 / 29.0F, 19 / 29.0F, 1, 0, 0, 0});
  expect_floats(predict(input + "normalization=true", {x.slice(0, 1, 1)}), {0, 0, 0});
  expect_floats(predict(input + "standardization=true", {x}), {-edge, 0, edge, 0, 0, 0});
  expect_floats(predict(input + "standardization=true standardization_scale=2", {x}),
                {-2 * edge, 0, 2 * edge, 0, 0, 0});
  x.data()[4] = std::numeric_limits<float>::quiet_NaN();
  EXPECT_TRUE(std::isnan(*predict(input + "normalization=true", {x}).data()));
}

TEST(Layers, GatherPicksAlongItsAxis) {
  expect_floats(
      predict("input_layers=x,i [x] type=input input_shape=2:3 [i] type=input input_shape=2:2 "
              "[g] type=gather axis=3 input_layers=x,i",
              {tensor_of({1, 1, 2, 3}, {1, 2, 3, 4, 5, 6}), tensor_of({1, 1, 2, 2}, {2, 0, 1, 1})}),
      {3, 1, 5, 5});
}

TEST(Layers, LossesHaveTheirValuesAndGradients) {
  const Batch batch{{tensor_of({2, 1, 1, 2}, {0.5F, 0.5F, 0.2F, 0.8F})},
                    {tensor_of({2, 1, 1, 2}, {1, 0, 0.5F, 0.5F})}};
  const double divergence = (std::log(2.0) + 0.5 * std::log(2.5) + 0.5 * std::log(0.625)) / 2;
  EXPECT_NEAR(model_of("loss=kld [x] type=input input_shape=2").evaluate(batch).loss, divergence,
              1e-6);

  Model model =
      model_of("[x] type=fully_connected input_shape=2 unit=2 [y] type=constant_derivative");
  EXPECT_EQ(model.train_step(batch), 1);
  expect_floats(model.tensor("x.bias"), {-2, -2});
}

TEST(Layers, CentroidsAreTheMeansOfTheirSamples) {
  Model model = model_of("[k] type=centroid_knn input_shape=2 num_class=3");
  model.train_step({{tensor_of({3, 1, 1, 2}, {1, 2, 3, 6, 9, 9})},
                    {tensor_of({3, 1, 1, 3}, {1, 0, 0, 1, 0, 0, 0, 0, 1})}});
  const Batch last{{tensor_of({1, 1, 1, 2}, {5, 4})}, {tensor_of({1, 1, 1, 3}, {1, 0, 0})}};
  EXPECT_FLOAT_EQ(model.train_step(last), 3);
  expect_floats(model.tensor("k.centroids"), {3, 4, 0, 0, 9, 9});
  expect_floats(model.tensor("k.counts"), {3, 0, 1});
  EXPECT_EQ(floats_of(model.predict({{Tensor::zeros({1, 1, 1, 2})}})[0]),
            (Floats{-5, std::numeric_limits<float>::lowest(), -std::sqrt(162.0F)}));

  Model behind =
      model_of("[x] type=fully_connected input_shape=2 unit=2 [k] type=centroid_knn num_class=3");
  EXPECT_NE(error_of([&] { behind.train_step(last); }).find("trainable = false"),
            std::string::npos);
}

/// What a layer makes of one sample in each of many training steps. It is read from a weight that
/// is subtracted from it, which one step of SGD on the mean squared error moves there.
std::multiset<Floats> training_outputs(const std::string& keys, const Shape& shape, int steps) {
  Floats sample(shape.count());
  for (size_t i = 0; i < sample.size(); ++i) sample[i] = static_cast<float>(i + 1);
  Model model = model_of(
      cat("loss=mse [x] input_shape=", shape, " ", keys,
          " [w] type=weight weight_name=w dim=", shape, " [d] type=subtract input_layers=x,w"),
      cat("type=sgd learning_rate=", static_cast<double>(shape.count()) / 2));
  const Batch batch{{tensor_of(shape, sample)}, {Tensor::zeros(shape)}};
  std::multiset<Floats> outputs;
  for (int step = 0; step < steps; ++step) {
    model.train_step(batch);
    Floats output = floats_of(model.tensor("w.w"));
    for (float& y : output) y = std::round(y);
    outputs.insert(output);
  }
  EXPECT_EQ(floats_of(predict(cat("[x] input_shape=", shape, " ", keys), batch.inputs)), sample);
  return outputs;
}

TEST(Layers, RandomLayersDrawEachOutcomeInTrainingOnly) {
  constexpr int kSteps = 200;
  struct Row {
    std::string keys;
    Shape shape;
    std::vector<Floats> outcomes;  // equally likely
  };
  const std::vector<Row> rows = {
      {"type=dropout dropout_rate=0.5", {1, 1, 1, 2}, {{0, 0}, {2, 0}, {0, 4}, {2, 4}}},
      {"type=preprocess_flip",
       {1, 1, 2, 2},
       {{1, 2, 3, 4}, {2, 1, 4, 3}, {3, 4, 1, 2}, {4, 3, 2, 1}}},
      {"type=preprocess_flip flip_direction=vertical", {1, 1, 2, 2}, {{1, 2, 3, 4}, {3, 4, 1, 2}}},
      {"type=preprocess_translate random_translate=0.5",
       {1, 1, 1, 5},
       {{2, 1, 1, 2, 3}, {1, 1, 2, 3, 4}, {1, 2, 3, 4, 5}, {2, 3, 4, 5, 5}, {3, 4, 5, 5, 4}}},
  };
  for (const Row& row : rows) {
    const std::multiset<Floats> outputs = training_outputs(row.keys, row.shape, kSteps);
    const double expected = static_cast<double>(kSteps) / static_cast<double>(row.outcomes.size());
    size_t total = 0;
    for (const Floats& outcome : row.outcomes) {
      EXPECT_NEAR(outputs.count(outcome), expected, 4 * std::sqrt(expected)) << row.keys;
      total += outputs.count(outcome);
    }
    EXPECT_EQ(total, outputs.size()) << row.keys;
  }
}

TEST(Layers, InitializersHaveTheirSpread) {
  const std::vector<std::pair<std::string, double>> variances = {
      {"lecun_normal", 1 / 50.0},    {"lecun_uniform", 1 / 150.0}, {"xavier_normal", 2 / 250.0},
      {"xavier_uniform", 2 / 250.0}, {"he_normal", 2 / 50.0},      {"he_uniform", 2 / 50.0}};
  for (const auto& [name, variance] : variances) {
    Model model =
        model_of("[x] type=fully_connected input_shape=50 unit=200 weight_initializer=" + name);
    double squares = 0;
    for (const float w : floats_of(model.tensor("x.weight"))) squares += w * w;
    // Four standard errors of the variance of 10,000 normal numbers.
    EXPECT_NEAR(squares / 10000, variance, 0.057 * variance) << name;
  }
}

TEST(CustomLayers, AreRegisteredOnceFromAnyThreadAndTrain) {
  static int run = 0;
  const std::string name = cat("test_double_", run++);
  const auto twice = [](const Tensor& from, const Tensor& to) {
    for (int64_t i = 0; i < to.count(); ++i) to.data()[i] += 2 * from.data()[i];
  };
  const CustomFunction function{name,
                                [=](const CustomTensors& t) {
                                  t.outputs[0].assign(t.inputs[0]);
                                  t.outputs[1].assign(Tensor::zeros(t.inputs[0].shape()));
                                  twice(t.inputs[0], t.outputs[1]);
                                },
                                [=](const CustomTensors& t) {
                                  t.input_gradients[0].assign(t.output_gradients[0]);
                                  twice(t.output_gradients[1], t.input_gradients[0]);
                                }};
  const LayerType type{name, "", {}, [=](Scope& scope) -> Values {
                         const Dims& dims = scope.input().dims();
                         return {apply_custom(function, scope.inputs(), {dims, dims})[1]};
                       }};
  std::array<std::string, 2> errors;
  std::thread other([&] { errors[0] = error_of([&] { register_layer(type); }); });
  errors[1] = error_of([&] { register_layer(type); });
  other.join();
  EXPECT_EQ(std::count(errors.begin(), errors.end(), "nothing thrown"), 1);
  EXPECT_THROW(register_layer({"Input", "", {}, type.build}), Error);

  const std::string stem = "loss=mse [x] type=fully_connected input_shape=3 unit=2 [y] type=";
  Model custom = model_of(stem + name);
  Model composed = model_of(stem + "addition input_layers=x,x");
  const Batch batch = random_batch(custom.network(), 2, 1);
  EXPECT_FLOAT_EQ(custom.train_step(batch), composed.train_step(batch));
  expect_close(custom.tensor("x.weight"), Array(composed.tensor("x.weight")), 1e-6);
}

struct OptimizerState {
  double w, m = 0, v = 0;
};
using Formula = std::function<void(OptimizerState&, double g, double t)>;

Formula momentum(bool nesterov) {
  return [=](OptimizerState& s, double g, double /*t*/) {
    s.m = 0.8 * s.m + g;
    s.w -= 0.1 * (nesterov ? g + 0.8 * s.m : s.m);
  };
}

Formula adam(bool torch, double decay) {
  return [=](OptimizerState& s, double g, double t) {
    s.m = 0.9 * s.m + 0.1 * g;
    s.v = 0.999 * s.v + 0.001 * g * g;
    const double correction = std::sqrt(1 - std::pow(0.999, t));
    const double size =
        torch ? std::sqrt(s.v) / correction + 0.01 : (std::sqrt(s.v) + 0.01) / correction;
    s.w = s.w * (1 - 0.1 * decay) - 0.1 * s.m / (1 - std::pow(0.9, t)) / size;
  };
}

TEST(Optimizers, FollowTheirFormulas) {
  const std::vector<std::pair<std::string, Formula>> rows = {
      {"type=sgd", [](OptimizerState& s, double g, double /*t*/) { s.w -= 0.1 * g; }},
      {"type=sgd warmup_steps=4",
       [](OptimizerState& s, double g, double t) { s.w -= 0.1 * std::min(t / 4, 1.0) * g; }},
      {"type=sgd momentum=0.8", momentum(false)},
      {"type=sgd momentum=0.8 nesterov=true", momentum(true)},
      {"type=adam epsilon=0.01", adam(false, 0)},
      {"type=adam epsilon=0.01 torch_ref=true", adam(true, 0)},
      {"type=adamw epsilon=0.01 weight_decay=0.3", adam(false, 0.3)},
      {"type=adamw epsilon=0.01 weight_decay=0.3 torch_ref=true", adam(true, 0.3)},
  };
  for (const auto& [keys, formula] : rows) {
    Model model = model_of(
        "loss=mse [x] type=fully_connected input_shape=1 unit=1 disable_bias=true "
        "weight_initializer=ones "
        "clip_grad_by_norm=5 weight_decay=0.05 weight_regularizer=l2norm "
        "weight_regularizer_constant=0.2",
        keys + " learning_rate=0.1");
    const Batch batch{{tensor_of({1, 1, 1, 1}, {1})}, {tensor_of({1, 1, 1, 1}, {4})}};
    OptimizerState state{1};
    for (int t = 1; t <= 8; ++t) {
      const double error = state.w - 4;
      const double loss = error * error + 0.1 * state.w * state.w;
      EXPECT_NEAR(model.train_step(batch), loss, 1e-5 * loss) << keys;
      formula(state, std::clamp(2 * error, -5.0, 5.0) + 0.25 * state.w, t);
      EXPECT_NEAR(*model.tensor("x.weight").data(), state.w, 1e-5) << keys << ", step " << t;
    }
  }
}

TEST(Optimizers, SchedulesGiveTheirRates) {
  const std::string range = " max_learning_rate=5 min_learning_rate=1 decay_steps=4";
  const double root = std::numbers::sqrt2;
  const std::vector<std::pair<std::string, std::vector<double>>> rows = {
      {"type=constant learning_rate=4e-7", {4e-7, 4e-7}},
      {"type=constant learning_rate=3 warmup_steps=3", {1, 2, 3, 3}},
      {"type=exponential learning_rate=8 decay_rate=0.25 decay_steps=2", {8, 4, 2, 1}},
      {"type=step learning_rate=3,2,1 iteration=1,3", {3, 3, 2, 2, 1, 1}},
      {"type=linear" + range, {5, 4, 3, 2, 1, 1}},
      {"type=cosine" + range, {5, 3 + root, 3, 3 - root, 5, 3 + root}},
  };
  for (const auto& [keys, rates] : rows) {
    const Optimizer optimizer({"optimizer"},
                              &ini("[LearningRateScheduler] " + keys).sections.front());
    for (int64_t step = 0; step < std::ssize(rates); ++step)
      EXPECT_NEAR(optimizer.learning_rate(step), rates[step], 1e-12 * rates[step]) << keys;
  }
}

}  // namespace
}  // namespace nntrainer::test
