#pragma once

#include <functional>
#include <optional>

#include "graph/leaf.h"

namespace nntrainer::onnx {

/// Gives the contents of a state.
using StateLookup = std::function<Tensor(const Leaf& state)>;

/// Computes `value` now, if it takes only a few ops on constants and states, and none of those has
/// symbolic extents or over `element_limit` elements.
std::optional<Tensor> evaluate(Value value, int64_t element_limit, const StateLookup& states = {});

}  // namespace nntrainer::onnx
