#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

#include "kernels/operands/workspace.h"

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

struct Gemm;

/// Products whose factors are rounded to fewer bits, with float32 sums. The precision library has
/// them. Each function stands in for its namesake below where that is given this table.
struct NarrowProducts {
  int64_t (*scratch_floats)(int64_t k, int64_t n);
  void (*gemm)(const Gemm& product, float* scratch);
  int64_t (*packed_floats)(int64_t k, int64_t n);
  void (*pack)(const MatrixView& b, int64_t k, int64_t n, float* packed);
  void (*gemm_packed)(const Gemm& product, const float* packed, std::span<const float> next);
};

/// Columns of a packed b may be taken from any multiple of this on, with any products.
inline constexpr int64_t kWidestPanel = 64;

/// c = a b, plus the old c if `accumulate`, plus `bias` on every row and `addend` if given, and
/// then clamped. a is m by k, b is k by n, and c is m by n with contiguous rows.
struct Gemm {
  int64_t m, n, k;
  MatrixView a, b;
  float* c;
  int64_t c_stride;
  bool accumulate = false;
  const float* bias = nullptr;
  const float* addend = nullptr;  // laid out like c, and apart from it
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  const NarrowProducts* narrow = nullptr;  // null for float32

  Gemm in(const NarrowProducts* products) const {
    Gemm copy = *this;
    copy.narrow = products;
    return copy;
  }

  /// Whether anything is left to do once the sums are complete.
  bool finishes() const { return addend != nullptr || std::isfinite(low) || std::isfinite(high); }
  /// The product that gives a rectangle of c.
  Gemm block(int64_t row, int64_t rows, int64_t column, int64_t columns) const;
  /// The product over part of k. Run in order, such parts add up to the whole.
  Gemm part(int64_t first, int64_t depth) const;
};

/// Floats of scratch that one thread needs for a product of at most this size.
int64_t gemm_scratch_floats(int64_t m, int64_t n, int64_t k,
                            const NarrowProducts* narrow = nullptr);
/// On the calling thread.
void gemm(const Gemm& product, float* scratch);
/// On the pool, with `gemm_scratch_floats` for each thread. It leaves the shared scratch alone, and
/// gives the same bits as on one thread.
void gemm(const Gemm& product, const Workspace& workspace);

/// For a b that serves many products: pack it once, then pass it in place of `product.b`.
int64_t packed_floats(int64_t k, int64_t n, const NarrowProducts* narrow = nullptr);
void pack(const MatrixView& b, int64_t k, int64_t n, float* packed,
          const NarrowProducts* narrow = nullptr);
/// `next` is memory that the caller uses next, which is prefetched in place of a's next rows.
void gemm_packed(const Gemm& product, const float* packed, std::span<const float> next = {});
/// The same in float32 for a b with contiguous rows that is in the cache, and readable in whole
/// vectors.
void gemm_in_place(const Gemm& product, std::span<const float> next);

/// Like `gemm` on the pool, but also shares out k when c is too small to share, as it is for the
/// gradient of a small weight. The product must be a plain a b into a dense c.
ScratchSize deep_gemm_scratch(int64_t m, int64_t n, int64_t k,
                              const NarrowProducts* narrow = nullptr);
void deep_gemm(const Gemm& product, const Workspace& workspace);

}  // namespace nntrainer::kernels
