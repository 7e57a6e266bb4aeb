#pragma once

#include "kernels/convolution/common/sweep.h"

namespace nntrainer::kernels {

// Any window, groups and channel counts. Shared scratch stays near `scratch_floats`.

ConvolutionKernel direct_sweep(const Sweep& sweep, int64_t scratch_floats);
ConvolutionKernel direct_weight_gradient(const ConvolutionShape& shape, int64_t scratch_floats);

}  // namespace nntrainer::kernels
