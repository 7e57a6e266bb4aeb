// Registers two layer types and trains a model that uses them to fit y = 2 x^3.

#include <cstdio>

#include "formats/ini.h"
#include "layers/registry.h"
#include "model/model.h"
#include "ops/custom.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"

namespace {

using namespace nntrainer;

constexpr const char* kModel = R"(
[model]
[optimizer]
type = adam
learning_rate = 0.01

[scale]
type = fully_connected
input_shape = 1
unit = 1
weight_initializer = ones

[cubed]
type = cube

[loss]
type = mae_loss
)";

/// Composed from ops, so it is differentiated and fused like a built-in layer.
Values mae_loss(Scope& scope) {
  const Value x = scope.input();
  scope.add_loss(mean_all(abs(x - scope.label(x.dims()))));
  return {x};
}

void cube_forward(const CustomTensors& tensors) {
  const float* x = tensors.inputs[0].data();
  float* y = tensors.outputs[0].data();
  for (int64_t i = 0; i < tensors.inputs[0].count(); ++i) y[i] = x[i] * x[i] * x[i];
}

void cube_backward(const CustomTensors& tensors) {
  const float* x = tensors.inputs[0].data();
  const float* dy = tensors.output_gradients[0].data();
  float* dx = tensors.input_gradients[0].data();
  for (int64_t i = 0; i < tensors.inputs[0].count(); ++i) dx[i] = 3 * x[i] * x[i] * dy[i];
}

/// With its own forward and backward.
Values cube(Scope& scope) {
  return apply_custom({"cube", cube_forward, cube_backward}, scope.inputs(),
                      {scope.input().dims()});
}

Batch samples() {
  constexpr int kCount = 16;
  const Tensor x = Tensor::zeros({kCount, 1, 1, 1});
  const Tensor y = Tensor::zeros({kCount, 1, 1, 1});
  for (int i = 0; i < kCount; ++i) {
    const float position = 2.0F * i / (kCount - 1) - 1;
    x.data()[i] = position;
    y.data()[i] = 2 * position * position * position;
  }
  return {{x}, {y}};
}

}  // namespace

int main() try {
  register_layer({"mae_loss", "Mean absolute error.", {}, mae_loss});
  register_layer({"cube", "The third power of each element.", {}, cube});

  Model model(parse_ini(kModel));
  const Batch batch = samples();
  const float before = model.evaluate(batch).loss;
  for (int step = 0; step < 200; ++step) model.train_step(batch);
  const float after = model.evaluate(batch).loss;
  std::printf("mean absolute error: %.3f before training, %.3f after\n", before, after);
  return after < before / 10 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
