#pragma once

#include "compiler/plan/plan.h"

namespace nntrainer {

/// Replays a plan's reads and writes, and throws `std::logic_error` if a step would read bytes that
/// hold something else, or write over its own operands unasked. It trusts none of the planner's
/// lifetimes, only the final addresses.
void verify(const Plan& plan);

}  // namespace nntrainer
