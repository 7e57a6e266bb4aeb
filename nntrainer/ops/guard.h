#pragma once

#include "graph/graph.h"

namespace nntrainer {

/// `x`, but running the plan is an error with this message unless every element of the boolean
/// `condition` is true. Their shapes are unrelated.
Value guarded(Value x, Value condition, const std::string& message);
bool is_guarded(Value y);

}  // namespace nntrainer
