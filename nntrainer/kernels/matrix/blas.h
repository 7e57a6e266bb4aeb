#pragma once

#include <cstdint>

/// OpenBLAS, for eager calls. Plans use our own kernels, whose bits do not depend on the host.
/// Any thread may call these. They take any length and leave the host's BLAS settings alone.
namespace nntrainer::kernels::blas {

// The vector routines stay on the calling thread. Given a factor of 0, OpenBLAS drops NaN, so
// callers must not pass it. `x` and `y` may be the same only where that is said.

void copy(int64_t count, const float* x, float* y);
/// y = factor x, where y may be x.
void scale(int64_t count, float factor, const float* x, float* y);
/// y = base + factor x, where y may be `base`.
void accumulate(int64_t count, const float* base, float factor, const float* x, float* y);

/// c = a b + beta c, for dense row-major matrices: a is m by k and b is k by n, after each is
/// transposed if asked. With a beta of 0, the old c is ignored.
struct Product {
  int64_t m, n, k;
  bool transpose_a, transpose_b;
  float beta;
};

/// Throws if an extent passes what BLAS can index.
void multiply(const Product& product, const float* a, const float* b, float* c);

}  // namespace nntrainer::kernels::blas
