#include "kernels/elementwise/update.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/update.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {

/// Runs `rule(gradient, values)` on each vector of the slots and stores only finite results.
template <bool kFetchesNext = false, size_t kSlots, typename Rule>
HWY_INLINE bool update(const float* gradient, const Slot (&slots)[kSlots], int64_t count,
                       const Rule& rule) {
  bool all_finite = true;
  for_vectors(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    if constexpr (kFetchesNext) __builtin_prefetch(slots[0].old_values + count + i, 0, 2);
    Vec values[kSlots];

#pragma GCC unroll 3
    for (size_t k = 0; k < kSlots; ++k) values[k] = load(slots[k].old_values + i, lanes);
    rule(load(gradient + i, lanes), values);
    Vec zero_if_finite = splat(0);
#pragma GCC unroll 3
    for (const Vec& value : values) zero_if_finite = hn::MulAdd(value, splat(0), zero_if_finite);
    const auto finite = zero_if_finite == splat(0);
    if (HWY_UNLIKELY(!hn::AllTrue(kFloats, finite))) {
      all_finite = false;
#pragma GCC unroll 3
      for (size_t k = 0; k < kSlots; ++k)
        values[k] = hn::IfThenElse(finite, values[k], load(slots[k].old_values + i, lanes));
    }
#pragma GCC unroll 3
    for (size_t k = 0; k < kSlots; ++k) store(values[k], slots[k].new_values + i, lanes);
  });
  return all_finite;
}

// Flattened, or g++ makes a call for each vector.

HWY_FLATTEN bool sgd(const StepScalars& step, const float* gradient, Slot weight, int64_t count) {
  const Vec rate = splat(step.rate);
  return update(gradient, {weight}, count,
                [&](Vec g, Vec* x) HWY_ATTR { x[0] = hn::NegMulAdd(rate, g, x[0]); });
}

HWY_FLATTEN bool sgd_momentum(const StepScalars& step, float momentum, bool nesterov,
                              const float* gradient, Slot weight, Slot velocity, int64_t count) {
  const Vec rate = splat(step.rate);
  return update(gradient, {weight, velocity}, count, [&](Vec g, Vec* x) HWY_ATTR {
    x[1] = hn::MulAdd(splat(momentum), x[1], g);
    x[0] = hn::NegMulAdd(rate, nesterov ? hn::MulAdd(splat(momentum), x[1], g) : x[1], x[0]);
  });
}

HWY_FLATTEN bool adam(const StepScalars& step, double beta1, double beta2, const float* gradient,
                      Slot weight, Slot first_moment, Slot second_moment, int64_t count) {
  const Vec rate = splat(step.rate);
  const Vec epsilon = splat(step.epsilon);
  const Vec keep = splat(step.keep);
  const Vec old1 = splat(static_cast<float>(beta1));
  const Vec new1 = splat(static_cast<float>(1 - beta1));
  const Vec old2 = splat(static_cast<float>(beta2));
  const Vec new2 = splat(static_cast<float>(1 - beta2));
  return update</*kFetchesNext=*/true>(
      gradient, {weight, first_moment, second_moment}, count, [&](Vec g, Vec* x) HWY_ATTR {
        x[1] = hn::MulAdd(old1, x[1], new1 * g);
        x[2] = hn::MulAdd(old2, x[2], new2 * g * g);
        x[0] = hn::NegMulAdd(rate, x[1] / (hn::Sqrt(x[2]) + epsilon), keep * x[0]);
      });
}

HWY_FLATTEN bool moving_average(double momentum, const float* sample, Slot average, int64_t count) {
  const Vec old_share = splat(static_cast<float>(momentum));
  const Vec new_share = splat(static_cast<float>(1 - momentum));
  return update(sample, {average}, count,
                [&](Vec s, Vec* x) HWY_ATTR { x[0] = hn::MulAdd(old_share, x[0], new_share * s); });
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(sgd);
HWY_EXPORT(sgd_momentum);
HWY_EXPORT(adam);
HWY_EXPORT(moving_average);

bool sgd(const StepScalars& step, const float* gradient, Slot weight, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(sgd)(step, gradient, weight, count);
}

bool sgd_momentum(const StepScalars& step, float momentum, bool nesterov, const float* gradient,
                  Slot weight, Slot velocity, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(sgd_momentum)(step, momentum, nesterov, gradient, weight, velocity,
                                            count);
}

bool adam(const StepScalars& step, double beta1, double beta2, const float* gradient, Slot weight,
          Slot first_moment, Slot second_moment, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(adam)(step, beta1, beta2, gradient, weight, first_moment,
                                    second_moment, count);
}

bool moving_average(double momentum, const float* sample, Slot average, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(moving_average)(momentum, sample, average, count);
}

}  // namespace nntrainer::kernels
#endif
