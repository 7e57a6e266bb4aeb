#pragma once

#include <span>

#include "compiler/plan/schedule.h"

namespace nntrainer {

/// Fuses the forward graph before it is differentiated, so that fused ops bring their own backward
/// kernels. Returns the new roots. Does nothing to a graph that does not simplify.
Values fuse_forward(std::span<const Value> roots);

/// Fuses across forward, backward and update, once shapes are known.
void fuse_schedule(Schedule& schedule);

}  // namespace nntrainer
