#include "kernels/elementwise/gate.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/gate.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {

HWY_INLINE Vec opening(const Gate form, Vec x) {
  return sigmoid(x * hn::MulAdd(splat(form.cubic) * x, x, splat(form.linear)));
}

HWY_FLATTEN void gate_vectors(const Gate form, const float* x, const float* up, float* y,
                              int64_t count) {
  for_vectors(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    const Vec a = load(x + i, lanes);
    store(a * opening(form, a) * load(up + i, lanes), y + i, lanes);
  });
}

HWY_FLATTEN void gate_gradient_vectors(const Gate form, const float* x, const float* up,
                                       const float* dy, float* dx, float* dup, int64_t count) {
  for_vectors(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    const Vec a = load(x + i, lanes);
    const Vec open = opening(form, a);
    const Vec d = load(dy + i, lanes) * open;
    const Vec inner_slope = hn::MulAdd(splat(3 * form.cubic) * a, a, splat(form.linear));
    store(d * load(up + i, lanes) * hn::MulAdd(a * (splat(1) - open), inner_slope, splat(1)),
          dx + i, lanes);
    store(d * a, dup + i, lanes);
  });
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(gate_vectors);
HWY_EXPORT(gate_gradient_vectors);

void gate(const Gate& form, const float* x, const float* up, float* y, int64_t count) {
  HWY_DYNAMIC_DISPATCH(gate_vectors)(form, x, up, y, count);
}

void gate_gradient(const Gate& form, const float* x, const float* up, const float* dy, float* dx,
                   float* dup, int64_t count) {
  HWY_DYNAMIC_DISPATCH(gate_gradient_vectors)(form, x, up, dy, dx, dup, count);
}

}  // namespace nntrainer::kernels
#endif
