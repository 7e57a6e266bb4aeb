#pragma once

#include "kernels/convolution/common/sweep.h"

namespace nntrainer::kernels {

/// Whether the window is 3 by 3, with no stride, dilation or groups.
bool can_winograd(const ConvolutionShape& shape);

// Shared scratch stays near `scratch_floats`.
ConvolutionKernel winograd_sweep(const Sweep& sweep, int64_t scratch_floats);
ConvolutionKernel winograd_weight_gradient(const ConvolutionShape& shape, int64_t scratch_floats);

}  // namespace nntrainer::kernels
