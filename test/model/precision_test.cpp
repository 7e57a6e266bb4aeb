#include <gtest/gtest.h>

#include <cmath>

#include "compiler/staging.h"
#include "model/model.h"
#include "support/ini_text.h"
#include "support/reference.h"

namespace nntrainer::test {
namespace {

/// Frozen matrices of every kind of layer, between two that train.
Model model_with(const std::string& settings) {
  Model model(
      ini(cat("[model] loss=mse ", settings, " [optimizer] type=sgd learning_rate=1",
              " [first] type=fully_connected input_shape=1:5:7 unit=48",
              " [mix] type=multi_head_attention input_layers=first,first,first num_heads=2 "
              "trainable=false",
              " [adapted] type=fully_connected unit=70 lora_rank=3 lora_alpha=6 activation=tanh",
              " [wide] type=fully_connected unit=90 lora_rank=40",
              " [frozen] type=fully_connected unit=20 trainable=false disable_bias=true",
              " [last] type=fully_connected unit=2")),
      {.poison = true});
  uint64_t seed = 0;
  for (const Parameter& parameter : model.network().parameters)
    model.tensor_to_fill(parameter.name)
        .assign(random_tensor(parameter.shape, ++seed, -0.2F, 0.2F));
  return model;
}

Batch samples() { return {{random_tensor({6, 1, 5, 7}, 1)}, {random_tensor({6, 1, 5, 2}, 2)}}; }

int64_t products_in_8_bits(Model& model, Task task) {
  return std::ranges::count(model.plan(task, 6).last.schedule.instructions, "int8_matmul",
                            [](const Instruction& instruction) { return instruction.op->name(); });
}

/// By parameter: what a step takes away.
std::map<std::string, Tensor> gradients_of(Model& model) {
  std::map<std::string, Tensor> gradients;
  for (const Parameter& parameter : model.network().parameters) {
    if (parameter.trainable) gradients[parameter.name] = model.peek(parameter.name).clone();
  }
  model.train_step(samples());
  for (auto& [name, gradient] : gradients) gradient.subtract_i(model.peek(name));
  return gradients;
}

TEST(Precision, ServesEachFrozenMatrixBothWaysOnlyWhenAsked) {
  Model exact = model_with("");
  Model rounded = model_with("precision=int8");
  EXPECT_EQ(products_in_8_bits(exact, Task::kTrain), 0);
  EXPECT_EQ(products_in_8_bits(rounded, Task::kPredict), 5);
  EXPECT_EQ(products_in_8_bits(rounded, Task::kTrain), 10);
  const std::map<std::string, Tensor> expected = gradients_of(exact);
  // A cosine of 0.99 allows a relative error of 0.14.
  for (const auto& [name, gradient] : gradients_of(rounded))
    EXPECT_LT(gradient.subtract(expected.at(name)).l2norm(), 0.14 * expected.at(name).l2norm())
        << name;
}

TEST(Precision, PacksOnceAndAgainWhenAMatrixChanges) {
  Model model = model_with("precision=int8 threads=3");
  Model fresh = model_with("precision=int8 threads=1");
  const Batch batch = samples();
  model.train_step(batch);
  EXPECT_EQ(count_allocations([&] { model.train_step(batch); }), 0);
  for (int step = 0; step < 2; ++step) fresh.train_step(batch);
  for (Model* each : {&model, &fresh}) each->tensor("frozen.weight").data()[3] = 5;
  Model unused = fresh.resized(fresh.description());
  EXPECT_TRUE(same_bits(model.predict(batch)[0], unused.predict(batch)[0]));
}

TEST(Precision, AMatrixThatHasTrainedMeanwhileIsPackedAgain) {
  Model model = model_with("precision=int8");
  const auto set = [&](const char* section, const char* key, const char* value) {
    Description description = model.description();
    description.section(section).set(key, value);
    model.reconfigure(std::move(description));
    model.train_step(samples());
  };
  set("model", "seed", "1");
  set("frozen", "trainable", "true");
  set("frozen", "trainable", "false");
  set("model", "seed", "2");
  model.tensor("wide.weight").data()[3] = 5;
  const Tensor answer = model.predict(samples())[0].clone();
  EXPECT_TRUE(same_bits(answer, model.resized(model.description()).predict(samples())[0]));
}

}  // namespace
}  // namespace nntrainer::test
