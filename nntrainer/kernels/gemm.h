#pragma once

#include <cstdint>

#include "kernels/workspace.h"

namespace nntrainer::kernels {

struct MatrixView {
  const float* data;
  int64_t row_stride;
  int64_t column_stride;

  MatrixView transposed() const { return {data, column_stride, row_stride}; }
  MatrixView from(int64_t row, int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
};

/// c = a b, plus the old c if `accumulate`, plus `bias` on every row if given.
/// a is m by k, b is k by n, and c is m by n with contiguous rows.
struct Gemm {
  int64_t m, n, k;
  MatrixView a, b;
  float* c;
  int64_t c_stride;
  bool accumulate = false;
  const float* bias = nullptr;
};

/// Floats of scratch that one thread needs for a product of this size.
int64_t gemm_scratch_floats(int64_t m, int64_t n, int64_t k);
/// On the calling thread.
void gemm(const Gemm& product, float* scratch);
/// On the pool, with `gemm_scratch_floats` for each thread.
void gemm(const Gemm& product, const Workspace& workspace);

/// For a b that serves many products: pack it once, then pass it in place of `product.b`.
int64_t packed_floats(int64_t k, int64_t n);
void pack(const MatrixView& b, int64_t k, int64_t n, float* packed);
void gemm_packed(const Gemm& product, const float* packed);

}  // namespace nntrainer::kernels
