// What the C++ API has beyond the C API, whose tests run the same code.

#include <model.h>

#include "api/support.h"
#include "support/reference.h"

namespace nntrainer::test {
namespace {

namespace train = ml::train;

std::unique_ptr<train::Model> linear_model() {
  auto model = train::createModel(train::ModelType::NEURAL_NET, {"loss=mse", "batch_size=5"});
  model->addLayer(train::layer::Input({"input_shape=1:1:3"}));
  model->addLayer(train::createLayer(train::LayerType::LAYER_FC, {"unit=2", "name=fc"}));
  auto optimizer = train::optimizer::SGD();
  optimizer->setLearningRateScheduler(
      train::optimizer::learning_rate::Constant({"learning_rate=0.2"}));
  model->setOptimizer(std::move(optimizer));
  return model;
}

Batch as_batch(LinearSamples& data) {
  return {{Tensor::borrow(data.x.data(), {10, 3})}, {Tensor::borrow(data.y.data(), {10, 2})}};
}

TEST(CppApi, TrainsAndInfers) {
  LinearSamples data;
  const auto model = linear_model();
  const std::shared_ptr<train::Dataset> samples = train::createDataset(as_batch(data));
  model->setDataset(train::DatasetModeType::MODE_TRAIN, samples);
  model->setDataset(train::DatasetModeType::MODE_TEST, samples);
  EXPECT_THROW(model->initialize(), std::invalid_argument);
  ASSERT_EQ(model->compile(), ML_ERROR_NONE);
  ASSERT_EQ(model->initialize(), ML_ERROR_NONE);
  EXPECT_EQ(model->getInputDimension(), std::vector{train::TensorDim(5, 1, 1, 3)});

  int epochs = 0;
  const auto count = [](void* counter) { ++*static_cast<int*>(counter); };
  const auto enough = [](void* counter) { return *static_cast<int*>(counter) == 3; };
  model->train({"epochs=200"}, enough, &epochs, count, &epochs);
  EXPECT_EQ(model->getCurrentEpoch(), 3U);
  model->train();
  EXPECT_EQ(model->getTrainingStats().epoch_idx, 200U);
  EXPECT_GT(model->getTestStats().loss, 0);
  EXPECT_LT(model->getTestStats().loss, 1e-3);

  const std::vector<float*> outputs = model->inference(10, {data.x.data()}, {data.y.data()});
  EXPECT_FLOAT_EQ(model->getLoss(), model->getTestStats().loss);
  for (size_t k = 0; k < data.y.size(); ++k) EXPECT_NEAR(outputs.at(0)[k], data.y[k], 0.1);
  EXPECT_EQ(model->predict(as_batch(data)).at(0).shape(), Shape({10, 1, 1, 2}));
  EXPECT_THROW(model->inference(1, {}), std::invalid_argument);
  EXPECT_THROW(model->inference(0, {data.x.data()}), std::invalid_argument);
}

TEST(CppApi, WhatACallbackThrowsEndsTheRunAndTheModelGoesOn) {
  LinearSamples data;
  const auto model = linear_model();
  model->compile();
  train::Dataset samples(as_batch(data));
  EXPECT_THROW(model->fit(&samples, nullptr, [](const Progress&) { throw std::range_error(""); }),
               std::range_error);
  EXPECT_EQ(model->fit(&samples, nullptr).ending, Ending::kFinished);
}

TEST(CppApi, PartsAnswerForTheirKeysAndOutliveAModel) {
  std::shared_ptr<train::Layer> layer;
  linear_model()->getLayer("FC", &layer);
  layer->setProperty({"unit=4"});
  EXPECT_EQ(layer->getName() + " " + layer->getType(), "fc fully_connected");
  EXPECT_EQ(layer->getProperty("Unit") + " " + layer->getProperty("trainable"), "4 true");
  EXPECT_EQ(train::layer::ReLU()->getProperty("activation"), "relu");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "did you mean unit",
                      error_of([&] { layer->getProperty("units"); }));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "did you mean conv2d",
                      error_of([] { train::createLayer("conv2"); }));
  EXPECT_THROW(train::createOptimizer("adan"), std::invalid_argument);
  EXPECT_THROW(train::createDataset(train::DatasetType::GENERATOR, "LICENSE"),
               std::invalid_argument);
  EXPECT_THROW(linear_model()->addLayer(nullptr), std::invalid_argument);
  EXPECT_EQ(train::getVersion(), nntrainer_version());
}

}  // namespace
}  // namespace nntrainer::test
