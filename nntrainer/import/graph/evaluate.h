#pragma once

#include <functional>
#include <optional>

#include "graph/leaf.h"
#include "runtime/run_now.h"

namespace nntrainer {

/// Gives the contents of a state.
using StateLookup = std::function<Tensor(const Leaf& state)>;

/// Whether `value` takes only a few ops on constants and perhaps states, of which none has symbolic
/// extents or over `element_limit` elements.
bool can_evaluate(Value value, int64_t element_limit, bool with_states);

/// Computes `value` now, if `can_evaluate`.
std::optional<Tensor> evaluate(Value value, int64_t element_limit, const StateLookup& states = {});

}  // namespace nntrainer
