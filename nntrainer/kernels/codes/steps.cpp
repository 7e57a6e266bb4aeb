#include "kernels/codes/steps.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/codes/steps.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/math-inl.h"
#include "kernels/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToSigned<Floats> kIntegers;
constexpr hn::Rebind<uint8_t, Floats> kBytes;

/// A sum with this has the nearest integer in its low bits, and the even one of two.
constexpr float kRounder = 0x1.8p23F;

class Rounding {
 public:
  HWY_INLINE explicit Rounding(const ByteCodes& codes)
      : low_(splat(codes.low)), high_(splat(codes.high)), zero_(word(codes.zero)) {}

  /// Writes `kLanes` bytes.
  HWY_INLINE void store(Vec x, uint8_t* to) const {
    const Vec whole = hn::Min(hn::Max(x, low_), high_) + splat(kRounder);
    hn::StoreU(hn::TruncateTo(kBytes, bits_of(whole) + zero_), kBytes, to);
  }

  HWY_INLINE void store(Vec x, uint8_t* to, int64_t count) const {
    if (count >= kLanes) return store(x, to);
    uint8_t all[kLanes];
    store(x, all);
    std::memcpy(to, all, count);
  }

 private:
  Vec low_, high_;
  WordVec zero_;
};

HWY_FLATTEN bool encode(const float* x, int64_t count, float step, const ByteCodes& codes,
                        uint8_t* to) {
  const Rounding rounding(codes);
  auto has_nan = hn::FirstN(kFloats, 0);
  const auto all = [&](auto scaled) HWY_ATTR {
    for_vectors(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
      const Vec value = load(x + i, lanes);
      has_nan = hn::Or(has_nan, hn::IsNaN(value));
      rounding.store(scaled(value), to + i, lanes);
    });
  };
  step == 1 ? all([](Vec v) HWY_ATTR { return v; })
            : all([step](Vec v) HWY_ATTR { return v / splat(step); });
  return hn::AllFalse(kFloats, has_nan);
}

HWY_FLATTEN void decode(const uint8_t* from, int64_t count, float step, const ByteCodes& codes,
                        float* y) {
  // Counted from the lowest code, no byte wraps.
  const auto first =
      hn::Set(kBytes, static_cast<uint8_t>(static_cast<int>(codes.low) + codes.zero));
  const Vec low = splat(codes.low);
  const Vec factor = splat(step);
  for_vectors(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    uint8_t last[kLanes] = {};
    if (lanes < kLanes) std::memcpy(last, from + i, lanes);
    const auto bytes = hn::LoadU(kBytes, lanes < kLanes ? last : from + i) - first;
    store((hn::ConvertTo(kFloats, hn::PromoteTo(kIntegers, bytes)) + low) * factor, y + i, lanes);
  });
}

HWY_FLATTEN void requantize(const int32_t* sums, int64_t sum_stride, int64_t rows, int64_t width,
                            const Requantization& how, uint8_t* to, int64_t stride) {
  const Rounding rounding(how.codes);
  const auto column_of = [&](int64_t column, int64_t whole_rows) HWY_ATTR {
    const Vec scale = load(how.scales + column);
    const Vec bias = load(how.biases + column);
    const auto value = [&](int64_t row) HWY_ATTR {
      return hn::MulAdd(
          hn::ConvertTo(kFloats, hn::LoadU(kIntegers, sums + row * sum_stride + column)), scale,
          bias);
    };
#pragma GCC unroll 4
    for (int64_t row = 0; row < whole_rows; ++row)
      rounding.store(value(row), to + row * stride + column);
    for (int64_t row = whole_rows; row < rows; ++row)
      rounding.store(value(row), to + row * stride + column, width - column);
  };
  // A short last vector goes first, and may run over into dense rows that are still to be written.
  const int64_t whole = width / kLanes * kLanes;
  if (whole < width)
    column_of(whole, stride == width ? std::max<int64_t>(0, rows - (kLanes - 1) / width - 1) : 0);
  for (int64_t column = 0; column < whole; column += kLanes) column_of(column, rows);
}

}  // namespace

const CodeSteps* target_code_steps() {
  static constexpr CodeSteps kSteps{encode, decode, requantize};
  return &kSteps;
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(target_code_steps);

const CodeSteps& code_steps() { return *HWY_DYNAMIC_DISPATCH(target_code_steps)(); }

}  // namespace nntrainer::kernels
#endif
