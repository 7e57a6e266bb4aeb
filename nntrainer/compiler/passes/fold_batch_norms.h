#pragma once

#include "compiler/plan/schedule.h"

namespace nntrainer {

/// A normalisation by stored statistics, with its residual and clamp, becomes the tail of the
/// convolution before it. That scales the sums and not the weight, so no weight is copied and the
/// convolution may be training.
void fold_batch_norms(Schedule& schedule);

}  // namespace nntrainer
