#pragma once

#include <optional>

#include "graph/rewrite.h"
#include "ops/window.h"

namespace nntrainer {

// Images are N:H:W:C. Every window must have a cell of the image in it.

/// ONNX's and PyTorch's variations.
struct PoolingOptions {
  /// Keeps a last window that overhangs the padded image, unless it would start in the padding.
  /// Height and width must then be constant.
  bool ceil_mode = false;
  /// An average counts the window's padding as zeros, though never such an overhang.
  bool count_padding = false;
};

/// Padding never wins, and NaN always does. The gradient goes to the first maximum.
Value max_pool(Value x, const Window& window, const PoolingOptions& options = {});
Value average_pool(Value x, const Window& window, const PoolingOptions& options = {});

// These give N:1:1:C.
/// Equal maxima share the gradient evenly.
Value global_max_pool(Value x);
Value global_average_pool(Value x);

/// The arguments of a call of one of the above but `global_average_pool`, which is a `mean`.
struct PoolingCall {
  enum class Method { kMax, kAverage, kGlobalMax };
  Method method;
  Window window{};   // with the overhang of `ceil_mode` added to its padding
  Window counted{};  // has the padding that an average counts
};

/// The call that gave `y`, if it is a pooling with nothing fused into it.
std::optional<PoolingCall> pooling_call(Value y);

/// A rule: a ReLU or clamp before or after max pooling becomes part of it.
Values fuse_max_pool_clamp(const Node& node, const HasOneReader& has_one_reader);

}  // namespace nntrainer
