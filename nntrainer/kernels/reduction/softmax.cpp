#include "kernels/reduction/softmax.h"

#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduction/softmax.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/math-inl.h"
#include "kernels/simd/row-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {

/// Stores scale * x + shift and returns the largest of them in every lane. A NaN may be overlooked
/// here, but then spoils the sum of the exponentials.
HWY_INLINE Vec store_logits(const float* x, float* y, int64_t width, float scale,
                            const float* shift) {
  constexpr float kLowest = -std::numeric_limits<float>::infinity();
  Vec largest = splat(kLowest);
  for_vectors(width, [&](int64_t i, int64_t lanes) HWY_ATTR {
    Vec logit = load(x + i, lanes) * splat(scale);
    if (shift != nullptr) logit += load(shift + i, lanes);
    store(logit, y + i, lanes);
    largest = hn::Max(largest, first_lanes(logit, lanes, kLowest));
  });
  return hn::MaxOfLanes(kFloats, largest);
}

HWY_FLATTEN SoftmaxTotal softmax_row(const float* x, float* y, int64_t width, float scale,
                                     const float* shift) {
  const Vec largest = store_logits(x, y, width, scale, shift);
  const float total = sum_terms(width, [&](int64_t i, int64_t lanes) HWY_ATTR {
    const Vec power = exp_nonpositive(load(y + i, lanes) - largest);
    store(power, y + i, lanes);
    return power;
  });
  const Vec share = splat(1 / total);
  for_vectors(width, [&](int64_t i, int64_t lanes)
                         HWY_ATTR { store(load(y + i, lanes) * share, y + i, lanes); });
  return {hn::GetLane(largest), total};
}

HWY_FLATTEN void log_softmax_row(const float* x, float* y, int64_t width) {
  const Vec largest = store_logits(x, y, width, 1, nullptr);
  const float total = sum_terms(width, [&](int64_t i, int64_t lanes) HWY_ATTR {
    return exp_nonpositive(load(y + i, lanes) - largest);
  });
  const Vec log_total = splat(std::log(total));
  for_vectors(width, [&](int64_t i, int64_t lanes) HWY_ATTR {
    store(load(y + i, lanes) - largest - log_total, y + i, lanes);
  });
}

HWY_FLATTEN void softmax_gradient_row(const float* y, const float* dy, float* dx, int64_t width,
                                      float scale) {
  const Vec expected = splat(sum_terms(width, [&](int64_t i, int64_t lanes) HWY_ATTR {
    return load(y + i, lanes) * load(dy + i, lanes);
  }));
  for_vectors(width, [&](int64_t i, int64_t lanes) HWY_ATTR {
    store(load(y + i, lanes) * (load(dy + i, lanes) - expected) * splat(scale), dx + i, lanes);
  });
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(softmax_row);
HWY_EXPORT(log_softmax_row);
HWY_EXPORT(softmax_gradient_row);

SoftmaxTotal softmax(const float* x, float* y, int64_t width, float scale, const float* shift) {
  return HWY_DYNAMIC_DISPATCH(softmax_row)(x, y, width, scale, shift);
}

void log_softmax(const float* x, float* y, int64_t width) {
  HWY_DYNAMIC_DISPATCH(log_softmax_row)(x, y, width);
}

void softmax_gradient(const float* y, const float* dy, float* dx, int64_t width, float scale) {
  HWY_DYNAMIC_DISPATCH(softmax_gradient_row)(y, dy, dx, width, scale);
}

}  // namespace nntrainer::kernels
#endif
