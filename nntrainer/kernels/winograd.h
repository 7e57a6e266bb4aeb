#pragma once

#include "kernels/sweep.h"

namespace nntrainer::kernels {

// For a 3 by 3 window with no stride, dilation or groups. Shared scratch stays near
// `scratch_floats`.

ConvolutionKernel winograd_sweep(const Sweep& sweep, int64_t scratch_floats);
ConvolutionKernel winograd_weight_gradient(const ConvolutionShape& shape, int64_t scratch_floats);

}  // namespace nntrainer::kernels
