#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "compiler/staging.h"
#include "formats/ini.h"
#include "model/model.h"
#include "support/reference.h"

namespace nntrainer::test {
namespace {

/// `layers` is INI text that starts with the keys of a first layer, [a].
Model model_of(std::string_view shape, std::string_view layers, const Checks& checks = {}) {
  return Model(parse_ini(cat("[model]\nloss = mse\n[optimizer]\ntype = sgd\nlearning_rate = 0.1\n",
                             "[a]\ninput_shape = ", shape, "\n", layers, "\n")),
               checks);
}

Tensor tensor_of(const Shape& shape, const std::vector<float>& values) {
  Tensor tensor = Tensor::zeros(shape);
  std::copy(values.begin(), values.end(), tensor.data());
  return tensor;
}

void expect_values(const Tensor& found, const std::vector<double>& values) {
  Array expected(found.shape());
  ASSERT_EQ(expected.values.size(), values.size());
  expected.values = values;
  expect_close(found, expected, 1e-6);
}

// Two samples of two features, whose means are 2 and 15 and whose variances are 1 and 25.
Batch two_samples() {
  return {{tensor_of({2, 1, 1, 2}, {1, 10, 3, 20})}, {Tensor::zeros({2, 1, 1, 2})}};
}

TEST(BatchNormLayer, TrainsOnBatchStatisticsAndPredictsOnBiasedMovingOnes) {
  Model model = model_of("2", "type = batch_normalization\nmomentum = 0.75\nepsilon = 1e-9");
  const Batch batch = two_samples();
  EXPECT_NEAR(model.train_step(batch), 1, 1e-6);
  expect_values(model.tensor("a.running_mean"), {0.5, 3.75});
  expect_values(model.tensor("a.running_var"), {1, 7});
  expect_values(model.tensor("a.weight"), {0.9, 0.9});
  const double scale = 0.9 / std::sqrt(7);
  expect_values(model.predict(batch)[0], {0.45, 6.25 * scale, 2.25, 16.25 * scale});
  expect_values(model.tensor("a.running_mean"), {0.5, 3.75});
}

TEST(BatchNormLayer, FrozenUsesStoredStatisticsAndChangesNothing) {
  Model model = model_of("2",
                         "type = fully_connected\nunit = 2\n"
                         "[n]\ntype = batch_normalization\ntrainable = false");
  const Batch batch = two_samples();
  const float loss = model.evaluate(batch).loss;
  EXPECT_FLOAT_EQ(model.train_step(batch), loss);
  EXPECT_NE(model.evaluate(batch).loss, loss);
  for (const char* name : {"n.running_mean", "n.bias"}) expect_values(model.tensor(name), {0, 0});
  for (const char* name : {"n.running_var", "n.weight"}) expect_values(model.tensor(name), {1, 1});
}

TEST(BatchNormLayer, TheAxisHasTheStatistics) {
  const auto length = [](std::string_view shape, std::string_view key) {
    return model_of(shape, cat("type = batch_normalization\n", key)).tensor("a.weight").count();
  };
  EXPECT_EQ(length("3:4:5", ""), 3);
  EXPECT_EQ(length("1:4:5", ""), 5);
  EXPECT_EQ(length("3:4:5", "axis = 2"), 4);
}

/// Whether the plan has an `op` that reads images.
bool runs(Model& model, Task task, std::string_view op) {
  const Schedule& schedule = model.plan(task, 4).last.schedule;
  return std::ranges::any_of(schedule.instructions, [&](const Instruction& i) {
    return i.op->name() == op && schedule.values[i.inputs[0]].type.shape.rank() == 4;
  });
}

std::string inverted_residual(std::string_view norm_keys) {
  const std::string norm = cat("type = batch_normalization\n", norm_keys, "\n");
  const std::string conv = "type = conv2d\ndisable_bias = true\npadding = same\n";
  return cat("type = input\n[c1]\n", conv, "filters = 10\nkernel_size = 1\n[n1]\n", norm,
             "activation = relu6\n[c2]\n", conv,
             "filters = 10\nkernel_size = 3\ngroups = 10\n[n2]\n", norm,
             "activation = relu6\n[c3]\n", conv, "filters = 3\nkernel_size = 1\n[n3]\n", norm,
             "[sum]\ntype = addition\ninput_layers = n3,a\nactivation = relu\n",
             "[pool]\ntype = pooling2d\npooling = max\npool_size = 2\nstride = 2");
}

TEST(BatchNormLayer, FusedBlocksTrainAsThePlainPathDoes) {
  const Batch batch = {{random_tensor({4, 3, 18, 18}, 1)}, {random_tensor({4, 3, 9, 9}, 2)}};
  for (const bool frozen : {false, true}) {
    const std::string layers =
        inverted_residual(frozen ? "trainable = false\ngamma_initializer = "
                                   "he_normal\nmoving_mean_initializer = he_normal"
                                 : "");
    Model fused = model_of("3:18:18", layers, {.poison = true});
    Model plain = model_of("3:18:18", layers, {.plain_path = true});
    EXPECT_EQ(runs(fused, Task::kTrain, "depthwise_norm_backward"), !frozen);
    EXPECT_EQ(runs(fused, Task::kTrain, "pointwise_norm_backward"), !frozen);
    EXPECT_EQ(runs(fused, Task::kTrain, "batch_norm"), !frozen);
    EXPECT_FALSE(runs(fused, Task::kPredict, "batch_norm"));
    for (int step = 0; step < 2; ++step) {
      EXPECT_NEAR(fused.train_step(batch), plain.train_step(batch), 1e-5);
    }
    for (const Parameter& parameter : plain.network().parameters) {
      expect_close(fused.tensor(parameter.name), Array(plain.tensor(parameter.name)), 1e-4,
                   parameter.name);
    }
    expect_close(fused.predict(batch)[0], Array(plain.predict(batch)[0]), 1e-4);
  }
}

TEST(PoolingLayer, PaddingNeverCountsAndTheStrideIsOne) {
  const auto expect = [](std::string_view keys, const std::vector<double>& values) {
    SCOPED_TRACE(keys);
    Model model = model_of("1:2:3", cat("type = pooling2d\npooling = ", keys));
    expect_values(model.predict({{tensor_of({1, 1, 2, 3}, {-1, -2, -3, -4, -5, -9})}, {}})[0],
                  values);
  };
  expect("max\npool_size = 2,2", {-1, -2});
  expect("max\npool_size = 2,2\npadding = same", {-1, -2, -3, -4, -5, -9});
  expect("average\npool_size = 2,2\npadding = same", {-3, -4.75, -6, -4.5, -7, -9});
  expect("average\npool_size = 2,2\nstride = 2,2\npadding = 1,0,1,0", {-1, -2.5});
  expect("global_max\npool_size = 1,1", {-1});
  expect("global_average", {-4});
}

TEST(BatchNormAndPoolingLayers, BadKeysAreNamed) {
  const std::vector<std::pair<std::string, std::string>> rows = {
      {"batch_normalization\naxis = 0", "axis = 0"},
      {"batch_normalization\nmomentum = 0", "momentum = 0"},
      {"batch_normalization\nmomentum = 1", "momentum = 1"},
      {"batch_normalization\nepsilon = 0", "epsilon = 0"},
      {"pooling2d\npooling = max", "pool_size"},
      {"pooling2d\npooling = max\npool_size = 5,1", "spans 5 rows"},
      {"pooling2d\npooling = average\npool_size = 2,2\npadding = 0,2", "wholly on padding"},
      {"pooling2d\npooling = average\npool_size = 2000000000\npadding = same", "at most 4096"},
      {"pooling2d\npooling = global_max\nstride = 2,2", "stride = 2,2"},
      {"pooling2d\npooling = global_average\npadding = 1", "padding = 1"},
  };
  for (const auto& row : rows) {
    const std::string error = error_of([&] { model_of("2:4:4", "type = " + row.first); });
    EXPECT_NE(error.find(row.second), std::string::npos) << error;
    EXPECT_NE(error.find("[a]"), std::string::npos) << error;
  }
}

}  // namespace
}  // namespace nntrainer::test
