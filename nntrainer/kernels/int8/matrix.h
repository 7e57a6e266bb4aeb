#pragma once

#include "base/shape.h"
#include "kernels/int8/steps.h"
#include "kernels/operands/workspace.h"
#include "kernels/tiles/tile.h"

namespace nntrainer::kernels {

/// A frozen matrix W, packed for products in 8 bits.
///
/// With one scale for a row of codes, outliers would leave the other numbers few bits. So the
/// matrix is written as W = 1 m^T + R V C, where m is its mean row, and the diagonal R and C bring
/// its rows and columns to one size and give them random signs. The codes are those of H V H, whose
/// Hadamard rotations in blocks of 64 spread what outliers remain, also in the other operand: that
/// is rotated before it is rounded, and the result after. Both sides are treated alike, so the one
/// copy serves x W^T and dy W.
struct Int8Matrix {
  int64_t rows, columns;
  /// What is packed for one tile suits no other.
  const Tile& tile = best_tile(Factors::kInt8);

  int64_t padded_rows() const { return round_up(rows, kPanelWidth); }
  int64_t padded_columns() const { return round_up(columns, kPanelWidth); }

  // It holds the two sides, and then a panel for each 64 rows. The rows' centres are the ones.
  Side row_side(const std::byte* packed) const {
    const auto* first = reinterpret_cast<const float*>(packed);
    return {first, first + padded_rows(), first + 2 * padded_rows()};
  }
  Side column_side(const std::byte* packed) const {
    const float* first = reinterpret_cast<const float*>(packed) + 3 * padded_rows();
    return {first, first + padded_columns(), nullptr};
  }
  int64_t side_bytes() const { return float_bytes(3 * padded_rows() + 2 * padded_columns()); }
  int64_t bytes() const { return side_bytes() + padded_rows() * padded_columns(); }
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

}  // namespace nntrainer::kernels
