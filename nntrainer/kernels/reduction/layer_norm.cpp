#include "kernels/reduction/layer_norm.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/shape.h"
#include "kernels/reduction/reduce.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduction/layer_norm.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/row-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {

struct Standardizer {
  Vec mean;
  Vec inverse_deviation;

  HWY_INLINE Vec operator()(Vec x) const { return (x - mean) * inverse_deviation; }
};

/// In two passes, since the mean of the squares loses the variance of a row far from zero.
HWY_INLINE Standardizer measure(const LayerNorm& norm, const float* x) {
  const auto width = static_cast<float>(norm.width);
  const auto element = [&](int64_t i, int64_t lanes) HWY_ATTR { return load(x + i, lanes); };
  const Vec mean = splat(norm.centered ? sum_terms(norm.width, element) / width : 0);
  const float squares = sum_terms(norm.width, [&](int64_t i, int64_t lanes) HWY_ATTR {
    const Vec deviation = element(i, lanes) - mean;
    return deviation * deviation;
  });
  // An overflow would otherwise scale the row by 0 and pass for a result.
  return {mean, splat(std::isinf(squares) ? NAN : 1 / std::sqrt(squares / width + norm.epsilon))};
}

HWY_FLATTEN void normalize_rows(const LayerNorm norm, const float* x, const float* scale,
                                const float* shift, float* y) {
  for (int64_t row = 0; row < norm.rows; ++row, x += norm.width, y += norm.width) {
    const Standardizer standardize = measure(norm, x);
    for_vectors(norm.width, [&](int64_t i, int64_t lanes) HWY_ATTR {
      const Vec offset = shift != nullptr ? load(shift + i, lanes) : splat(0);
      store(hn::MulAdd(standardize(load(x + i, lanes)), load(scale + i, lanes), offset), y + i,
            lanes);
    });
  }
}

HWY_FLATTEN void differentiate_rows(const LayerNorm norm, const float* x, const float* scale,
                                    const float* dy, LayerNormGradients d) {
  const int64_t width = norm.width;
  std::fill_n(d.scale, width, 0.0F);
  std::fill_n(d.shift, width, 0.0F);
  for (int64_t row = 0; row < norm.rows; ++row, x += width, dy += width, d.x += width) {
    const Standardizer standardize = measure(norm, x);
    Vec total = splat(0);
    Vec correlation = splat(0);
    for_vectors(width, [&](int64_t i, int64_t lanes) HWY_ATTR {
      const Vec incoming = load(dy + i, lanes);
      const Vec product = incoming * first_lanes(standardize(load(x + i, lanes)), lanes);
      const Vec factor = load(scale + i, lanes);
      total = hn::MulAdd(incoming, factor, total);
      correlation = hn::MulAdd(product, factor, correlation);
      store(load(d.scale + i, lanes) + product, d.scale + i, lanes);
      store(load(d.shift + i, lanes) + incoming, d.shift + i, lanes);
    });
    const Vec offset = splat(norm.centered ? sum_lanes(total) / static_cast<float>(width) : 0);
    const Vec slope = splat(sum_lanes(correlation) / static_cast<float>(width));
    for_vectors(width, [&](int64_t i, int64_t lanes) HWY_ATTR {
      const Vec explained = hn::MulAdd(standardize(load(x + i, lanes)), slope, offset);
      const Vec rest = load(dy + i, lanes) * load(scale + i, lanes) - explained;
      store(rest * standardize.inverse_deviation, d.x + i, lanes);
    });
  }
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(normalize_rows);
HWY_EXPORT(differentiate_rows);

namespace {

constexpr int64_t kElementsPerTask = 8192;

LayerNorm with_rows(LayerNorm norm, int64_t rows) {
  norm.rows = rows;
  return norm;
}

/// Each task keeps its own sums for the scale and shift, so tasks are few and not too short.
int64_t gradient_rows_per_task(const LayerNorm& norm) {
  constexpr int64_t kMostTasks = 32;
  constexpr int64_t kFewestRows = 8;
  return std::max(
      {kFewestRows, ceil_div(kElementsPerTask, norm.width + 1), ceil_div(norm.rows, kMostTasks)});
}

Reduction partial_sums(const LayerNorm& norm) {
  return {1, ceil_div(norm.rows, gradient_rows_per_task(norm)), norm.width};
}

}  // namespace

void layer_norm(const LayerNorm& norm, const float* x, const float* scale, const float* shift,
                float* y, ThreadPool& pool) {
  pool.for_ranges(norm.rows, ceil_div(kElementsPerTask, norm.width + 1),
                  [&](int64_t begin, int64_t end, int /*thread*/) {
                    const int64_t at = begin * norm.width;
                    HWY_DYNAMIC_DISPATCH(normalize_rows)(with_rows(norm, end - begin), x + at,
                                                         scale, shift, y + at);
                  });
}

ScratchSize layer_norm_gradient_scratch(const LayerNorm& norm) {
  const Reduction partials = partial_sums(norm);
  ensure(sum_scratch(partials).shared == 0, "so few partial sums are added without scratch");
  return {float_bytes(2 * partials.length * norm.width)};
}

void layer_norm_gradient(const LayerNorm& norm, const float* x, const float* scale, const float* dy,
                         const LayerNormGradients& gradients, const Workspace& workspace) {
  const int64_t grain = gradient_rows_per_task(norm);
  const Reduction partials = partial_sums(norm);
  float* scale_sums = workspace.shared();
  float* shift_sums = scale_sums + partials.length * norm.width;
  workspace.pool.for_ranges(norm.rows, grain, [&](int64_t begin, int64_t end, int /*thread*/) {
    const int64_t at = begin * norm.width;
    const int64_t own = begin / grain * norm.width;
    HWY_DYNAMIC_DISPATCH(differentiate_rows)(
        with_rows(norm, end - begin), x + at, scale, dy + at,
        {gradients.x + at, scale_sums + own, shift_sums + own});
  });
  sum(partials, scale_sums, gradients.scale, workspace);
  sum(partials, shift_sums, gradients.shift, workspace);
}

}  // namespace nntrainer::kernels
#endif
