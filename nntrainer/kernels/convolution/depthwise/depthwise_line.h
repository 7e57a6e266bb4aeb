#pragma once

#include <cstdint>
#include <span>

#include "kernels/convolution/common/convolution.h"

namespace nntrainer::kernels {

/// Evenly spaced pixels of one image row, and the taps that link them to rows of another image:
/// tap j of row r links pixel p to pixel `first_cell + p * stride + j * dilation` of `sources[r]`,
/// if that is one of its `cells`.
struct DepthwiseLine {
  int64_t channels;
  int64_t pixels;
  int64_t pixel_step;  // in floats, as are the weight's steps
  int64_t rows, taps;
  int64_t stride, dilation;
  const float* const* sources;
  int64_t first_cell, cells;
  int64_t weight_row_step, weight_tap_step;
  /// Memory that the caller uses next. It is prefetched evenly, so that it arrives meanwhile.
  std::span<const float> next[2] = {};
};

/// Sets each pixel to the sum over its taps of weight times source.
void depthwise_line(const DepthwiseLine& line, const float* weight, const Epilogue& epilogue,
                    float* pixels);
/// Adds to each tap's weight the sum over the pixels of pixel times source. The stride must be 1.
void depthwise_line_weights(const DepthwiseLine& line, const float* pixels, float* weight);

}  // namespace nntrainer::kernels
