// Learns XOR through the C++ API, saves the weights, and predicts from a second model.
//   c++ train.cpp $(pkg-config --cflags --libs ccapi-ml-training) && ./a.out

#include <model.h>
#include <tensor.h>

#include <array>
#include <iostream>

namespace train = ml::train;
using nntrainer::Tensor;

namespace {

std::unique_ptr<train::Model> make_model() {
  auto model = train::createModel(train::ModelType::NEURAL_NET, {"loss=cross", "batch_size=4"});
  model->addLayer(train::layer::FullyConnected({"input_shape=2", "unit=16", "activation=tanh"}));
  model->addLayer(train::layer::FullyConnected({"unit=2", "activation=softmax"}));
  return model;
}

void learn_xor() {
  std::array<float, 8> inputs = {0, 0, 0, 1, 1, 0, 1, 1};
  std::array<float, 4> classes = {0, 1, 1, 0};
  const nntrainer::Batch samples{{Tensor::borrow(inputs.data(), {4, 2})},
                                 {Tensor::borrow(classes.data(), {4})}};
  auto model = make_model();
  model->setOptimizer(train::optimizer::Adam({"learning_rate=0.05"}));
  model->setDataset(train::DatasetModeType::MODE_TRAIN, train::createDataset(samples));
  model->compile();
  model->train({"epochs=200"});
  model->save("xor.safetensors");

  model = make_model();
  model->compile(train::ExecutionMode::INFERENCE);
  model->load("xor.safetensors");
  for (const auto best : model->predict(samples).front().argmax()) std::cout << best;
  std::cout << '\n';
}

}  // namespace

int main() {
  try {
    learn_xor();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
