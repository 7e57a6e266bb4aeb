#pragma once

#include "base/shape.h"
#include "kernels/int8/tile.h"
#include "kernels/operands/workspace.h"

namespace nntrainer::kernels {

// Products with a frozen matrix W, in 8 bits.
//
// One scale for a row of activations or gradients would be set by its outliers. A Hadamard rotation
// in blocks of 64 spreads those, so W is packed as the codes of H W H with a scale for each row,
// and the other operand is rotated before it is rounded and the result after. As both sides of W
// are rotated, the one copy serves x W^T and dy W alike. Each row of a result depends on its own
// row of x alone.

struct Int8Matrix {
  int64_t rows, columns;
  /// What is packed for one tile suits no other.
  const Int8Tile& tile = int8_tile();

  int64_t padded_rows() const { return round_up(rows, kPanelWidth); }
  int64_t padded_columns() const { return round_up(columns, kPanelWidth); }
  /// The scales, and then a panel for each 64 rows.
  int64_t bytes() const { return float_bytes(padded_rows()) + padded_rows() * padded_columns(); }
};

/// Gives a matrix's rows as floats.
class MatrixRows {
 public:
  virtual ~MatrixRows() = default;
  /// Up to 64 of them, from a multiple of 64 on. It is called from any thread.
  virtual void write(int64_t first, int64_t count, float* to, int64_t stride) const = 0;
};

ScratchSize int8_pack_scratch(const Int8Matrix& matrix);
void int8_pack(const Int8Matrix& matrix, const MatrixRows& source, std::byte* packed,
               const Workspace& workspace);

/// y = x W^T + bias + low up, where low = scale x down^T is an adapter's part, in float32.
struct Int8Product {
  Int8Matrix matrix;
  bool reversed;  // W in place of W^T
  int64_t m;
  int64_t rank = 0;
  float scale = 1;

  int64_t k() const { return reversed ? matrix.rows : matrix.columns; }
  int64_t n() const { return reversed ? matrix.columns : matrix.rows; }
};

struct Int8Operands {
  const float* x;
  const std::byte* packed;
  float* y;
  const float* bias = nullptr;
  const float* down = nullptr;  // [rank, k]
  const float* up = nullptr;    // [rank, n]
  float* low = nullptr;         // [m, rank], a result
};

ScratchSize int8_product_scratch(const Int8Product& product);
void int8_product(const Int8Product& product, const Int8Operands& operands,
                  const Workspace& workspace);

}  // namespace nntrainer::kernels
