#pragma once

#include <functional>

#include "graph/graph.h"
#include "tensor/tensor.h"

namespace nntrainer {

/// The contiguous operands of one call of an application's own function.
struct CustomTensors {
  std::span<const Tensor> inputs;
  std::span<const Tensor> outputs;
  // Only in the backward pass. The input gradients start at zero.
  std::span<const Tensor> output_gradients{};
  std::span<const Tensor> input_gradients{};
};

/// Both functions must depend on their operands alone, since a plan may call them again to save
/// memory, and must not keep the tensors. They run on the thread that runs the model.
struct CustomFunction {
  std::string name;
  /// Fills the outputs.
  std::function<void(const CustomTensors&)> forward;
  /// Fills the input gradients. Without it, a trainable layer ahead is an error.
  std::function<void(const CustomTensors&)> backward{};
};

/// Applies `function` to float32 `inputs`, giving a float32 output for each of `output_dims`.
Values apply_custom(CustomFunction function, const Values& inputs, std::vector<Dims> output_dims);

}  // namespace nntrainer
