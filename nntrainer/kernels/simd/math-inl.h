// Float32 functions on vectors. Included once per target.
//
// Highway's own return plausible numbers outside their ranges, which would let a diverged model
// report a finite loss. These take every float and pass NaN on. Each lane's result depends on that
// lane alone. The polynomials are minimax fits of the relative error over the ranges named.
#if defined(NNTRAINER_KERNELS_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNTRAINER_KERNELS_MATH_INL_H
#undef NNTRAINER_KERNELS_MATH_INL_H
#else
#define NNTRAINER_KERNELS_MATH_INL_H
#endif

#include <limits>
#include <numbers>

#include "kernels/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {

using Words = hn::RebindToUnsigned<Floats>;
using WordVec = hn::Vec<Words>;
constexpr Words kWords;

HWY_INLINE WordVec word(uint32_t value) { return hn::Set(kWords, value); }
HWY_INLINE WordVec bits_of(Vec v) { return hn::BitCast(kWords, v); }
HWY_INLINE Vec from_bits(WordVec v) { return hn::BitCast(kFloats, v); }

// Unlike hn::Max and hn::Min, these keep a NaN in `x` on every target.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
// x86's instructions give their second operand unless the first one wins.
HWY_INLINE Vec at_least(Vec x, Vec low) { return hn::Max(low, x); }
HWY_INLINE Vec at_most(Vec x, Vec high) { return hn::Min(high, x); }
#else
HWY_INLINE Vec at_least(Vec x, Vec low) { return hn::IfThenElse(x < low, low, x); }
HWY_INLINE Vec at_most(Vec x, Vec high) { return hn::IfThenElse(x > high, high, x); }
#endif
HWY_INLINE Vec relu(Vec x) { return hn::IfThenZeroElse(x < splat(0), x); }

/// Coefficients run from the highest power down.
template <typename... Lower>
HWY_INLINE Vec polynomial(Vec x, float highest, Lower... lower) {
  Vec sum = splat(highest);
  ((sum = hn::MulAdd(sum, x, splat(lower))), ...);
  return sum;
}

// Split so that the first part times any exponent is exact.
constexpr float kLn2High = 0.693359375F;
constexpr float kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);

/// Gives m with e^x = m 2^n, and sets the low bits of `exponent` to n + `bias`.
HWY_INLINE Vec exp_mantissa(Vec x, float bias, WordVec& exponent) {
  const Vec rounder = splat(0x1.8p23F + bias);  // sums with it have no fraction
  const Vec shifted = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), rounder);
  const Vec n = shifted - rounder;
  const Vec r = hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x));
  exponent = bits_of(shifted);
  // |r| <= ln(2) / 2
  return polynomial(r, 0.00139012968F, 0.00836317893F, 0.0416668542F, 0.166665778F, 0.5F, 1.0F,
                    1.0F);
}

/// e^x for x in [-88, 88]; it is 0 below -87.7.
HWY_INLINE Vec exp_in_range(Vec x) {
  WordVec exponent;
  const Vec mantissa = exp_mantissa(x, 127, exponent);
  return mantissa * from_bits(hn::ShiftLeft<23>(exponent));
}

/// e^x for x <= 0 only, as in a softmax. Cheaper than `exp`; it is 0 below -87.7.
HWY_INLINE Vec exp_nonpositive(Vec x) { return exp_in_range(at_least(x, splat(-88))); }

HWY_INLINE Vec exp(Vec x) {
  WordVec exponent;
  const Vec mantissa = exp_mantissa(at_most(at_least(x, splat(-105)), splat(89)), 254, exponent);
  // Scaling in two halves overflows to infinity and underflows gradually, as it should.
  const WordVec half = hn::ShiftRight<1>(exponent);
  return mantissa * from_bits(hn::ShiftLeft<23>(half)) *
         from_bits(hn::ShiftLeft<23>(exponent - half));
}

/// log(1 + f) for f in [-0.5, 1], from the series of 2 atanh(f / (2 + f)).
HWY_INLINE Vec log1p_in_range(Vec f) {
  const Vec s = f / (f + splat(2));
  const Vec z = s * s;
  const Vec series =
      polynomial(z, 0.232334509F, 0.217045605F, 0.285924971F, 0.399997026F, 0.666666687F);
  return hn::NegMulAdd(s, hn::NegMulAdd(z, series, f), f);
}

HWY_INLINE Vec log(Vec x) {
  using Limits = std::numeric_limits<float>;
  constexpr uint32_t kRootOfHalf = 0x3f3504f3;
  const auto subnormal = x < splat(Limits::min());
  const WordVec bits = bits_of(hn::IfThenElse(subnormal, x * splat(0x1p23F), x));
  // x = m 2^n with m in [sqrt(1/2), sqrt(2)).
  const WordVec above = bits - word(kRootOfHalf);
  const Vec m = from_bits(hn::And(above, word(0x7fffff)) + word(kRootOfHalf));
  const auto exponent = hn::ShiftRight<23>(hn::BitCast(hn::RebindToSigned<Floats>(), above));
  const Vec n = hn::ConvertTo(kFloats, exponent) - hn::IfThenElseZero(subnormal, splat(23));
  const Vec y =
      hn::MulAdd(n, splat(kLn2High), hn::MulAdd(n, splat(kLn2Low), log1p_in_range(m - splat(1))));
  const Vec not_positive =
      hn::IfThenElse(x == splat(0), splat(-Limits::infinity()), splat(Limits::quiet_NaN()));
  return hn::IfThenElse(x > splat(0), hn::IfThenElse(x < splat(Limits::infinity()), y, x),
                        not_positive);
}

HWY_INLINE Vec tanh(Vec x) {
  const Vec a = at_most(hn::Abs(x), splat(10));
  const Vec z = a * a;
  const Vec series =
      polynomial(z, -0.00609692279F, 0.0209973417F, -0.0538509488F, 0.133327708F, -0.333333284F);
  const Vec large = splat(1) - splat(2) / (exp_in_range(a + a) + splat(1));
  return hn::CopySign(hn::IfThenElse(a < splat(0.625F), hn::MulAdd(a * z, series, a), large), x);
}

HWY_INLINE Vec sigmoid(Vec x) {
  const Vec e = exp_nonpositive(hn::Neg(hn::Abs(x)));
  return hn::IfThenElse(x < splat(0), e, splat(1)) / (splat(1) + e);
}

HWY_INLINE Vec softplus(Vec x) {
  return relu(x) + log1p_in_range(exp_nonpositive(hn::Neg(hn::Abs(x))));
}

/// The standard normal distribution beyond `a` = |x| has the mass `bell * ratio`.
struct NormalTail {
  Vec a;  // capped where `bell` has reached 0
  Vec bell;
  Vec ratio;
};

HWY_INLINE NormalTail normal_tail(Vec x) {
  const Vec a = at_most(hn::Abs(x), splat(13.25F));
  const Vec t = splat(1) / hn::MulAdd(a, splat(0.3F), splat(1));
  return {a, exp_in_range(a * a * splat(-0.5F)),
          t * polynomial(t, 0.0360627249F, -0.158824235F, 0.209156319F, -0.0562736094F,
                         0.129938275F, 0.0994940102F, 0.12082161F, 0.119624853F)};
}

HWY_INLINE Vec erf(Vec x) {
  const NormalTail tail = normal_tail(x * splat(std::numbers::sqrt2_v<float>));
  const Vec large = hn::CopySign(hn::NegMulAdd(tail.bell + tail.bell, tail.ratio, splat(1)), x);
  const Vec small = x * polynomial(x * x, 7.85385782e-05F, -0.000801019254F, 0.00518832775F,
                                   -0.026853811F, 0.112835854F, -0.37612626F, 1.12837911F);
  return hn::IfThenElse(hn::Abs(x) < splat(1), small, large);
}

/// The exact form: x times the normal distribution function.
HWY_INLINE Vec gelu(Vec x) {
  const NormalTail tail = normal_tail(x);
  return hn::NegMulAdd(tail.a * tail.bell, tail.ratio, relu(x));
}

/// The derivative of `gelu`.
HWY_INLINE Vec gelu_slope(Vec x) {
  constexpr auto kPeak = static_cast<float>(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
  const NormalTail tail = normal_tail(x);
  const Vec left = tail.bell * hn::NegMulAdd(tail.a, splat(kPeak), tail.ratio);
  return hn::IfThenElse(x < splat(0), left, splat(1) - left);
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
