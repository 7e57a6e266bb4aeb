#pragma once

#include "kernels/convolution/common/streamed.h"

namespace nntrainer::kernels {

/// Whether this is a 1 by 1 convolution of so many pixels by so few weights that streaming pays.
bool suits_streamed_pointwise(const ConvolutionShape& shape);

/// Of the epilogue it takes only the bias, forward. Backward it always gives the weight's gradient.
StreamedKernel streamed_pointwise(const StreamedWork& work, const ConvolutionShape& shape);

}  // namespace nntrainer::kernels
