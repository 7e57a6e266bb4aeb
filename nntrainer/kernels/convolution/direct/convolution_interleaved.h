#pragma once

#include "kernels/convolution/common/sweep.h"

namespace nntrainer::kernels {

// For small images with too few channels to fill a vector: the lanes hold different images.

/// Whether there are no groups, the target's channels fit a panel, and an interleaved source, a row
/// of the target and the weight's sums are small enough to stay in the cache.
bool can_interleave(const Sweep& sweep);

ConvolutionKernel interleaved_sweep(const Sweep& sweep);
ConvolutionKernel interleaved_weight_gradient(const ConvolutionShape& shape);

}  // namespace nntrainer::kernels
