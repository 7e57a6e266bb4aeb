#pragma once

#include <cstdint>

namespace nntrainer::kernels {

// The vector code around the tiles. To rotate is to multiply each 64 numbers by the Hadamard matrix
// H, whose elements are 1 and -1. It is symmetric, and H H = 64 I.

/// A row's numbers are its codes times `scale`, which is NaN if one of them was not finite.
struct RowScale {
  float scale;
  int32_t code_sum;
  float centre;  // its dot product with the `Side::centres`, before any rounding
};

/// What a packed matrix holds for each of its rows, or for each of its columns. See product.h.
struct Side {
  const float* factors;
  const float* centres;
  const float* scales;  // of the codes; null for the columns

  Side from(int64_t first) const {
    return {factors + first, centres + first, scales != nullptr ? scales + first : nullptr};
  }
};

/// What turns a tile's sums into results, for some rows by one panel.
struct PanelOutput {
  const RowScale* row_scales;
  Side side;  // from the panel's first column on
  int weight_offset;
  /// Rows of `kPanelWidth`: the bias, and then one for each of a row's `rank` factors in `low`.
  const float* addends;
  const float* low;
  int64_t rank;
  float* y;
  int64_t stride, width;
};

struct Int8Steps {
  /// Pads `count` numbers with zeros, multiplies them by the side's factors, rotates them,
  /// multiplies by its scales, and rounds to codes plus `offset`. The side may be all null.
  /// `scratch` holds the padded row, and may be `x`.
  RowScale (*quantize)(const float* x, int64_t count, const Side& side, int offset, float* scratch,
                       int8_t* codes);

  // These three take 64 rows of a multiple of 64 columns.
  /// Sums each column, and then each column's squares.
  void (*moments)(const float* rows, int64_t stride, int64_t columns, float* sums);
  /// Makes one row (row - centres) * factors, and gives the sum of its squares.
  float (*balance)(float* row, int64_t columns, const float* centres, const float* factors);
  /// Multiplies each row by its factor, and rotates down the columns.
  void (*rotate_columns)(float* rows, int64_t stride, int64_t columns, const float* factors);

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
