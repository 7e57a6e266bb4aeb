#pragma once

#include "compiler/plan/schedule.h"

namespace nntrainer {

/// Where a convolution's result is only added to an earlier value, the convolution does the sum,
/// in that value's memory if it can. Residual networks have such a sum in each block's gradient.
void fuse_convolution_sums(Schedule& schedule);

}  // namespace nntrainer
