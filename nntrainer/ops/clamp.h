#pragma once

#include <optional>
#include <string>

#include "graph/graph.h"
#include "kernels/clamp.h"

namespace nntrainer {

/// The bounds, if `y` is a ReLU of its node's first input or a clamp of it between constants.
std::optional<kernels::Clamp> clamp_of(Value y);

/// For `Op::attributes`.
std::string clamp_attributes(const kernels::Clamp& clamp);

}  // namespace nntrainer
