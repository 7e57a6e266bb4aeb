#pragma once

#include "kernels/convolution/common/convolution.h"
#include "kernels/convolution/common/streamed.h"

namespace nntrainer::kernels {

/// Each channel has one filter of its own, so the weight is [kernel rows, kernel columns, 1, C].
inline bool is_depthwise(const ConvolutionShape& shape) {
  return shape.groups > 1 && shape.groups == shape.channels && shape.groups == shape.filters;
}

// These take any window.
ConvolutionKernel depthwise_kernel(ConvolutionPass pass, const ConvolutionShape& shape);
StreamedKernel streamed_depthwise(const StreamedWork& work, const ConvolutionShape& shape);

/// Forward for one image on the calling thread, with so many bytes of scratch.
int64_t depthwise_scratch(const ConvolutionShape& shape);
void depthwise(const ConvolutionShape& shape, const ConvolutionOperands& operands, void* scratch);

}  // namespace nntrainer::kernels
