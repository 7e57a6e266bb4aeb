#pragma once

#include "compiler/plan/schedule.h"

namespace nntrainer {

/// At small batches a matrix's gradient is cheap to make and dear to store. This makes it a few
/// rows at a time inside the optimizer's pass over the weights, with the same bits.
void fuse_gradient_into_update(Schedule& schedule);

}  // namespace nntrainer
