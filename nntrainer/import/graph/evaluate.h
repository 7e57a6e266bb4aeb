#pragma once

#include <functional>
#include <optional>

#include "graph/leaf.h"

namespace nntrainer::onnx {

/// Gives the contents of a state.
using StateLookup = std::function<Tensor(const Leaf& state)>;

/// Whether `value` takes only a few ops on constants and perhaps states, of which none has symbolic
/// extents or over `element_limit` elements.
bool can_evaluate(Value value, int64_t element_limit, bool with_states);

/// Runs the node's op on contiguous tensors, which may have other extents than its own operands.
std::vector<Tensor> run_now(const Node& node, const std::vector<Tensor>& inputs);

/// Computes `value` now, if `can_evaluate`.
std::optional<Tensor> evaluate(Value value, int64_t element_limit, const StateLookup& states = {});

}  // namespace nntrainer::onnx
