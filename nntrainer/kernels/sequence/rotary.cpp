#include "kernels/sequence/rotary.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sequence/rotary.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {

void rotate_row(const float* x, const float* cosines, const float* sines, float direction,
                int64_t heads, int64_t pairs, float* y) {
  for_vectors(pairs, [&](int64_t i, int64_t lanes) HWY_ATTR {
    const Vec cosine = load(cosines + i, lanes);
    const Vec sine = load(sines + i, lanes) * splat(direction);
    for (int64_t at = i; at < 2 * heads * pairs; at += 2 * pairs) {
      const Vec first = load(x + at, lanes);
      const Vec second = load(x + at + pairs, lanes);
      store(first * cosine - second * sine, y + at, lanes);
      store(second * cosine + first * sine, y + at + pairs, lanes);
    }
  });
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(rotate_row);

void rotate(const float* x, const float* cosines, const float* sines, float direction,
            int64_t heads, int64_t pairs, float* y) {
  HWY_DYNAMIC_DISPATCH(rotate_row)(x, cosines, sines, direction, heads, pairs, y);
}

}  // namespace nntrainer::kernels
#endif
