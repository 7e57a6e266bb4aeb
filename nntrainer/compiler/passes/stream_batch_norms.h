#pragma once

#include "compiler/plan/schedule.h"

namespace nntrainer {

/// Moves the passes of batch normalisation into the depthwise and small 1 by 1 convolutions next to
/// them, forward and backward. Normalised tensors and their gradients are then never stored.
void stream_batch_norms(Schedule& schedule);

}  // namespace nntrainer
