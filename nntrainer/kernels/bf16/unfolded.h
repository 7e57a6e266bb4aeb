#pragma once

#include "kernels/convolution/common/convolution.h"

namespace nntrainer::kernels {

/// Whether a pass is faster in bf16. Winograd's is not, and its transforms would magnify the
/// rounding. Nor is one with groups, or with too few terms or filters to fill a tile.
bool suits_unfolding(ConvolutionPass pass, const ConvolutionShape& shape);

/// A pass as bf16 products with the windows of a block of pixels at a time, laid out as a matrix.
ConvolutionKernel unfolded_convolution(ConvolutionPass pass, const ConvolutionShape& shape);

}  // namespace nntrainer::kernels
