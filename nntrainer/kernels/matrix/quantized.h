#pragma once

#include <cstdint>

#include "base/shape.h"

namespace nntrainer::kernels {

/// How a matrix is stored as signed codes and one float32 scale for each block, as in ONNX's
/// DequantizeLinear: element = code * scale. Both are row-major. Two 4-bit codes share a byte, the
/// earlier one in its low half.
struct Quantization {
  int bits;  // 8 or 4
  int64_t rows, columns;
  int64_t block_rows, block_columns;

  int64_t code_bytes() const { return ceil_div(rows * columns * bits, 8); }
  Shape scale_shape() const {
    return {ceil_div(rows, block_rows), ceil_div(columns, block_columns)};
  }
};

struct QuantizedMatrix {
  Quantization format;
  const uint8_t* codes;
  const float* scales;
};

/// Writes `count` elements of one row, from column `first` on.
void dequantize(const QuantizedMatrix& matrix, int64_t row, int64_t first, int64_t count,
                float* to);

/// Rounds to the nearest code, with the largest magnitude of each block as the largest code.
/// A block that holds NaN or infinity comes back as NaN.
void quantize(const Quantization& format, const float* matrix, uint8_t* codes, float* scales);

}  // namespace nntrainer::kernels
