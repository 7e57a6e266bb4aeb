#pragma once

#include "base/shape.h"
#include "kernels/codes/steps.h"
#include "kernels/convolution/common/convolution.h"
#include "kernels/tiles/tile.h"

namespace nntrainer::kernels {

/// Sums of so many products of any two bytes stay within 32 bits.
inline constexpr int64_t kMostCodedTerms = 1 << 16;

/// The filters of a convolution without groups as codes, packed with what turns their sums into the
/// result's codes. A matrix is the filters of a 1 by 1 convolution.
struct CodedFilters {
  int64_t terms, count;
  const Tile& tile;

  int64_t depth() const { return round_up(terms, tile.depth_group); }
  int64_t padded_count() const { return round_up(count, kPanelWidth); }
  // It holds the scales, the biases and then the panels.
  int64_t side_bytes() const { return float_bytes(2 * padded_count()); }
  int64_t bytes() const { return side_bytes() + depth() * padded_count(); }
};

/// A layer as float32 has it. Each weight is a code times its filter's step.
struct RealFilters {
  const float* weights;
  int64_t term_stride, filter_stride;
  const float* steps;
  int64_t step_stride;  // 0 if one serves all
  const float* biases;  // may be null
  float x_step, y_step;
  int x_zero;  // what the tile takes the byte of the code 0 for
};

void pack_filters(const CodedFilters& filters, const RealFilters& real, std::byte* packed);

/// From bytes to bytes. For a depthwise one, the weight is float32, in the result's steps for a
/// step of x, and so is the bias.
struct CodedOperands {
  const uint8_t* x;
  const std::byte* weight;
  const float* bias;
  uint8_t* y;
};

struct CodedKernel {
  std::function<void(const CodedOperands&, const Workspace&)> run;
  ScratchSize scratch;
};

CodedKernel coded_convolution(const ConvolutionShape& shape, const Tile& tile, const ByteCodes& x,
                              const ByteCodes& y);
CodedKernel coded_depthwise(const ConvolutionShape& shape, const ByteCodes& x, const ByteCodes& y);

}  // namespace nntrainer::kernels
