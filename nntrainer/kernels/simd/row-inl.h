// Sums along one row, for the kernels that normalise rows. Included once per target.
#if defined(NNTRAINER_KERNELS_ROW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNTRAINER_KERNELS_ROW_INL_H
#undef NNTRAINER_KERNELS_ROW_INL_H
#else
#define NNTRAINER_KERNELS_ROW_INL_H
#endif

#include "kernels/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {

/// The first `lanes` of `v`, then `filler`.
HWY_INLINE Vec first_lanes(Vec v, int64_t lanes, float filler = 0) {
  return lanes >= kLanes ? v : hn::IfThenElse(hn::FirstN(kFloats, lanes), v, splat(filler));
}

/// Sums `term(offset, lanes)` over a row, as `for_vectors` walks it. Lanes past its end are
/// ignored. Two running sums hide the latency of the additions.
template <typename Term>
HWY_INLINE float sum_terms(int64_t width, const Term& term) {
  Vec even = splat(0);
  Vec odd = splat(0);
  int64_t i = 0;
  for (; i + 2 * kLanes <= width; i += 2 * kLanes) {
    even += term(i, int64_t{kLanes});
    odd += term(i + kLanes, int64_t{kLanes});
  }
  for (; i < width; i += kLanes) even += first_lanes(term(i, width - i), width - i);
  return sum_lanes(even + odd);
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
