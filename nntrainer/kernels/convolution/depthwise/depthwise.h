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

/// Some output rows of one image, as a convolution of their own.
struct Band {
  Band(const ConvolutionShape& whole, Interval rows) : shape(whole) {
    const WindowAxis& axis = whole.window.rows;
    const Interval read{axis.source(rows.begin, 0), axis.source(rows.end - 1, axis.size - 1) + 1};
    top = std::clamp<int64_t>(read.begin, 0, whole.height);
    shape.batch = 1;
    shape.height = std::clamp(read.end, top, whole.height) - top;
    shape.window.rows.before = top - read.begin;
    shape.window.rows.after = read.end - top - shape.height;
  }

  /// The most rows of x that so many output rows read.
  static int64_t most_height(const ConvolutionShape& whole, int64_t rows) {
    return std::min(whole.height,
                    (rows - 1) * whole.window.rows.stride + whole.window.rows.reach());
  }

  ConvolutionShape shape;
  int64_t top;  // the row of the whole x that its own starts at
};

/// Forward for one image on the calling thread, with so many bytes of scratch.
int64_t depthwise_scratch(const ConvolutionShape& shape);
void depthwise(const ConvolutionShape& shape, const ConvolutionOperands& operands, void* scratch);

}  // namespace nntrainer::kernels
