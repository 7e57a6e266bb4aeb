#pragma once

#include <optional>
#include <string>

#include "graph/graph.h"
#include "kernels/operands/clamp.h"

namespace nntrainer {

/// The bounds, if `y` is a ReLU of its node's first input or a clamp of it between constants.
std::optional<kernels::Clamp> clamp_of(Value y);

/// `dy` where `y` lies strictly between the bounds, and zero elsewhere.
Value through_clamp(Value dy, Value y, const kernels::Clamp& clamp);

/// For `Op::attributes`.
std::string clamp_attributes(const kernels::Clamp& clamp);

}  // namespace nntrainer
