#pragma once

#include "graph/op.h"
#include "kernels/matrix/quantized.h"

namespace nntrainer {

/// How a frozen matrix is stored in some tensors, in a form other than float32.
class MatrixCoding {
 public:
  MatrixCoding(int64_t rows, int64_t columns) : rows_(rows), columns_(columns) {}
  virtual ~MatrixCoding() = default;

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  /// Equal only for equal codings.
  virtual std::string attributes() const = 0;
  /// Null unless it is stored as signed codes and their scales, with no zero points.
  virtual const kernels::Quantization* signed_format() const { return nullptr; }

  /// Writes `count` elements of a row. `stored` starts with the matrix's tensors. `first` is a
  /// multiple of 64, and so is `count` unless it ends the row.
  virtual void decode(std::span<const Tensor> stored, int64_t row, int64_t first, int64_t count,
                      float* to) const = 0;

 private:
  int64_t rows_, columns_;
};

/// The float32 matrix that `stored` stands for. It has no gradient. `fuse_dequantize` keeps it from
/// ever existing whole.
Value decoded_matrix(const Values& stored, const std::shared_ptr<const MatrixCoding>& coding);
/// Null unless `y` is the result of `decoded_matrix`.
std::shared_ptr<const MatrixCoding> coding_of(Value y);

}  // namespace nntrainer
