#pragma once

#include <cstdint>

namespace nntrainer::kernels {

// The vector code around the tiles. To rotate is to multiply each 64 numbers by the Hadamard matrix
// H, whose elements are 1 and -1. It is symmetric, and H H = 64 I.

/// A row's numbers are its codes times `scale`, which is NaN if one of them was not finite.
struct RowScale {
  float scale;
  int32_t code_sum;
};

/// What turns a tile's sums into results, for some rows by one panel.
struct PanelOutput {
  const RowScale* row_scales;
  const float* column_scales;  // null for none
  int weight_offset;
  /// Rows of `kPanelWidth`: the bias, and then one for each of a row's `rank` factors in `low`.
  const float* addends;
  const float* low;
  int64_t rank;
  float* y;
  int64_t stride, width;
};

struct Int8Steps {
  /// Pads `count` numbers with zeros, rotates them, multiplies by `factors` unless that is null,
  /// and rounds to codes plus `offset`. `scratch` holds the padded row, and may be `x`.
  RowScale (*quantize)(const float* x, int64_t count, const float* factors, int offset,
                       float* scratch, int8_t* codes);
  /// Rotates down the columns of 64 rows, which have a multiple of 64.
  void (*rotate_columns)(float* rows, int64_t stride, int64_t columns);
  /// Makes a panel of 64 rows of codes.
  void (*interleave)(const int8_t* codes, int64_t depth, int8_t* panel);
  /// Swaps outputs and depth in a panel of depth 64.
  void (*transpose)(const int8_t* from, int8_t* to);
  /// low = scale x down^T, for x [rows, k] and down [rank, k].
  void (*project)(const float* x, int64_t rows, int64_t k, const float* down, int64_t rank,
                  float scale, float* low);
  /// Scales, rotates back, adds and stores.
  void (*finish)(const int32_t* sums, int64_t rows, const PanelOutput& output);
};

/// For this processor.
const Int8Steps& int8_steps();

}  // namespace nntrainer::kernels
