#include "kernels/reduction/reduce.h"

#include <algorithm>

#include "base/shape.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduction/reduce.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {

/// Sums `rows` rows of `width` floats that lie `stride` apart.
void sum_rows(const float* x, int64_t rows, int64_t width, int64_t stride, float* y) {
  if (stride == 1) {
    Vec total = splat(0);
    for_vectors(rows, [&](int64_t i, int64_t lanes) HWY_ATTR { total += load(x + i, lanes); });
    *y = sum_lanes(total);
    return;
  }
  std::fill_n(y, width, 0.0F);
  int64_t row = 0;
  for (; row + 4 <= rows; row += 4, x += 4 * stride) {
    for_vectors(width, [&](int64_t i, int64_t lanes) HWY_ATTR {
      const auto term = [&](int k) HWY_ATTR { return load(x + k * stride + i, lanes); };
      store(load(y + i, lanes) + ((term(0) + term(1)) + (term(2) + term(3))), y + i, lanes);
    });
  }
  for (; row < rows; ++row, x += stride) {
    for_vectors(width, [&](int64_t i, int64_t lanes) HWY_ATTR {
      store(load(y + i, lanes) + load(x + i, lanes), y + i, lanes);
    });
  }
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(sum_rows);

namespace {

// Sums are formed in levels of at most this many terms, so rounding errors grow with the
// logarithm of the length.
constexpr int64_t kTermsPerLevel = 256;
constexpr int64_t kColumnsPerTask = 1024;
constexpr int64_t kElementsPerTask = 16384;

int64_t partial_count(const Reduction& shape) {
  return std::max<int64_t>(1, ceil_div(shape.length, kTermsPerLevel));
}

/// Reduces [outer, length, inner] to [outer, partial_count, inner].
void sum_level(const Reduction& shape, const float* x, float* y, ThreadPool& pool) {
  const int64_t partials = partial_count(shape);
  const int64_t across = ceil_div(shape.inner, kColumnsPerTask);
  const int64_t block =
      std::min(shape.length, kTermsPerLevel) * std::min(shape.inner, kColumnsPerTask);

  pool.for_ranges(shape.outer * partials * across, ceil_div(kElementsPerTask, block + 1),
                  [&](int64_t begin, int64_t end, int /*thread*/) {
                    for (int64_t task = begin; task < end; ++task) {
                      const int64_t column = task % across * kColumnsPerTask;
                      const int64_t partial = task / across;
                      const int64_t row = partial % partials * kTermsPerLevel;
                      HWY_DYNAMIC_DISPATCH(sum_rows)(
                          x + (partial / partials * shape.length + row) * shape.inner + column,
                          std::min(kTermsPerLevel, shape.length - row),
                          std::min(kColumnsPerTask, shape.inner - column), shape.inner,
                          y + partial * shape.inner + column);
                    }
                  });
}

}  // namespace

ScratchSize sum_scratch(const Reduction& shape) {
  int64_t floats = 0;
  for (Reduction level = shape; (level.length = partial_count(level)) > 1;) {
    floats += level.outer * level.length * level.inner;
  }
  return {float_bytes(floats)};
}

void sum(const Reduction& shape, const float* x, float* y, const Workspace& workspace) {
  Reduction level = shape;
  for (float* partials = workspace.shared(); partial_count(level) > 1;) {
    sum_level(level, x, partials, workspace.pool);
    level.length = partial_count(level);
    x = partials;
    partials += level.outer * level.length * level.inner;
  }
  sum_level(level, x, y, workspace.pool);
}

}  // namespace nntrainer::kernels
#endif
