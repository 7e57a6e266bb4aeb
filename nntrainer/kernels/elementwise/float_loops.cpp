#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

#include "kernels/elementwise/element_loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/float_loops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {
namespace {

using Mask = hn::Mask<Floats>;
using Ints = hn::RebindToSigned<Floats>;

HWY_INLINE Vec truth(Mask mask) { return hn::IfThenElseZero(mask, splat(1)); }

/// Gives void for a function that is not listed, as does `on_element`.
template <Function kFunction>
HWY_INLINE auto on_vector([[maybe_unused]] Vec a, [[maybe_unused]] Vec b, [[maybe_unused]] Vec c) {
  using enum Function;
  if constexpr (kFunction == kCast) return a;
  if constexpr (kFunction == kNegate) return hn::Neg(a);
  if constexpr (kFunction == kAbs) return hn::AndNot(splat(-0.0F), a);
  if constexpr (kFunction == kSqrt) return hn::Sqrt(a);
  if constexpr (kFunction == kExp) return exp(a);
  if constexpr (kFunction == kLog) return log(a);
  if constexpr (kFunction == kTanh) return tanh(a);
  if constexpr (kFunction == kSigmoid) return sigmoid(a);
  if constexpr (kFunction == kSoftplus) return softplus(a);
  if constexpr (kFunction == kErf) return erf(a);
  if constexpr (kFunction == kRelu) return relu(a);
  if constexpr (kFunction == kGelu) return gelu(a);
  if constexpr (kFunction == kGeluSlope) return gelu_slope(a);
  if constexpr (kFunction == kAdd) return a + b;
  if constexpr (kFunction == kSubtract) return a - b;
  if constexpr (kFunction == kMultiply) return a * b;
  if constexpr (kFunction == kDivide) return a / b;
  if constexpr (kFunction == kMaximum) return hn::IfThenElse(hn::IsNaN(b), b, at_least(a, b));
  if constexpr (kFunction == kMinimum) return hn::IfThenElse(hn::IsNaN(b), b, at_most(a, b));
  if constexpr (kFunction == kLess) return truth(a < b);
  if constexpr (kFunction == kLessEqual) return truth(a <= b);
  if constexpr (kFunction == kEqual) return truth(a == b);
  if constexpr (kFunction == kAnd) return hn::And(a, b);
  if constexpr (kFunction == kOr) return hn::Or(a, b);
  if constexpr (kFunction == kNot) return splat(1) - a;
  if constexpr (kFunction == kWhere) return hn::IfThenElse(a == splat(0), c, b);
  if constexpr (kFunction == kClamp) return at_most(at_least(a, b), c);
}

template <Function kFunction>
bool by_vectors(const void* a, const void* b, const void* c, void* out, int64_t count) {
  const auto* x = static_cast<const float*>(a);
  const auto* y = static_cast<const float*>(b);
  const auto* z = static_cast<const float*>(c);
  auto* result = static_cast<float*>(out);
  const auto at = [=](int64_t i, int64_t lanes) HWY_ATTR {
    return on_vector<kFunction>(load(x + i, lanes), load(y + i, lanes), load(z + i, lanes));
  };
  // Two at a time, or the loop's own instructions outweigh an addition.
  int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    const Vec first = on_vector<kFunction>(load(x + i), load(y + i), load(z + i));
    const Vec second =
        on_vector<kFunction>(load(x + i + kLanes), load(y + i + kLanes), load(z + i + kLanes));
    store(first, result + i);
    store(second, result + i + kLanes);
  }
  for (; i < count; i += kLanes) store(at(i, count - i), result + i, count - i);
  return true;
}

template <Function kFunction>
HWY_INLINE auto on_element([[maybe_unused]] float a, [[maybe_unused]] float b) {
  using enum Function;
  if constexpr (kFunction == kFloor) return std::floor(a);
  if constexpr (kFunction == kSqrt) return std::sqrt(a);
  if constexpr (kFunction == kSin) return std::sin(a);
  if constexpr (kFunction == kCos) return std::cos(a);
  if constexpr (kFunction == kTan) return std::tan(a);
  if constexpr (kFunction == kDivide) return a / b;
  if constexpr (kFunction == kPow) return b == 2 ? a * a : (b == 1 ? a : std::pow(a, b));
}

template <Function kFunction>
bool by_elements(const void* a, const void* b, const void* /*c*/, void* out, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    static_cast<float*>(out)[i] =
        on_element<kFunction>(static_cast<const float*>(a)[i], static_cast<const float*>(b)[i]);
  }
  return true;
}

template <Function kFunction>
constexpr ElementLoop loop_of() {
  using enum Function;
  // 32-bit NEON only estimates quotients and roots.
  constexpr bool kEstimated = HWY_ARCH_ARM_V7 != 0 && (kFunction == kDivide || kFunction == kSqrt);
  using OnVector = decltype(on_vector<kFunction>(splat(0), splat(0), splat(0)));
  if constexpr (kEstimated || std::is_void_v<OnVector>) {
    static_assert(!std::is_void_v<decltype(on_element<kFunction>(0, 0))>,
                  "every function needs a line in on_vector or on_element");
    return by_elements<kFunction>;
  } else {
    return by_vectors<kFunction>;
  }
}

template <size_t... kFunctions>
constexpr auto all_loops(std::index_sequence<kFunctions...> /*functions*/) {
  return std::array{loop_of<static_cast<Function>(kFunctions)>()...};
}

// Highway's conversions truncate, and on some targets lose infinity and NaN.

struct HalfFormat {
  using Storage = uint16_t;
  static constexpr uint32_t kRebias = (127 - 15) << 23;

  static HWY_INLINE Vec unpack(WordVec half) {
    const WordVec magnitude = hn::And(half, word(0x7fff));
    const Vec units = hn::ConvertTo(kFloats, hn::BitCast(Ints(), magnitude));
    const WordVec normal = hn::ShiftLeft<13>(magnitude) + word(kRebias);
    const Vec large =
        hn::IfThenElse(units < splat(0x7c00), from_bits(normal), from_bits(normal + word(kRebias)));
    return hn::Or(hn::IfThenElse(units < splat(0x400), units * splat(0x1p-24F), large),
                  from_bits(hn::ShiftLeft<16>(half - magnitude)));
  }

  static HWY_INLINE WordVec pack(Vec x) {
    const Vec size = at_most(hn::AndNot(splat(-0.0F), x), splat(65536));
    const WordVec odd = hn::And(hn::ShiftRight<13>(bits_of(size)), word(1));
    const WordVec normal = hn::ShiftRight<13>(bits_of(size) - word(kRebias - 0xfff) + odd);
    // The last place of 0.5 is worth the smallest subnormal, so the sum does the rounding.
    const WordVec subnormal = bits_of(size + splat(0.5F)) - bits_of(splat(0.5F));
    const Vec number =
        hn::IfThenElse(size < splat(0x1p-14F), from_bits(subnormal), from_bits(normal));
    return hn::Or(bits_of(hn::IfThenElse(hn::IsNaN(x), from_bits(word(0x7e00)), number)),
                  hn::And(hn::ShiftRight<16>(bits_of(x)), word(0x8000)));
  }
};

struct BrainFormat {
  using Storage = uint16_t;

  static HWY_INLINE Vec unpack(WordVec half) { return from_bits(hn::ShiftLeft<16>(half)); }

  static HWY_INLINE WordVec pack(Vec x) {
    const WordVec odd = hn::And(hn::ShiftRight<16>(bits_of(x)), word(1));
    const Vec rounded = from_bits(bits_of(x) + word(0x7fff) + odd);
    const Vec quiet = from_bits(hn::Or(bits_of(x), word(0x400000)));
    return hn::ShiftRight<16>(bits_of(hn::IfThenElse(hn::IsNaN(x), quiet, rounded)));
  }
};

struct BoolFormat {
  using Storage = uint8_t;

  static HWY_INLINE Vec unpack(WordVec byte) {
    return truth(hn::ConvertTo(kFloats, hn::BitCast(Ints(), byte)) > splat(0));
  }
  static HWY_INLINE WordVec pack(Vec x) {
    return bits_of(hn::IfThenZeroElse(x == splat(0), from_bits(word(1))));
  }
};

template <typename Format>
bool unpack(const void* a, const void* /*b*/, const void* /*c*/, void* out, int64_t count) {
  using Storage = typename Format::Storage;
  const hn::Rebind<Storage, Floats> packed;
  for_vectors(count, [=](int64_t i, int64_t lanes) HWY_ATTR {
    Storage some[kLanes] = {};
    std::memcpy(some, static_cast<const Storage*>(a) + i, lanes * sizeof(Storage));
    store(Format::unpack(hn::PromoteTo(kWords, hn::LoadU(packed, some))),
          static_cast<float*>(out) + i, lanes);
  });
  return true;
}

template <typename Format>
bool pack(const void* a, const void* /*b*/, const void* /*c*/, void* out, int64_t count) {
  using Storage = typename Format::Storage;
  const hn::Rebind<Storage, Floats> packed;
  for_vectors(count, [=](int64_t i, int64_t lanes) HWY_ATTR {
    const WordVec words = Format::pack(load(static_cast<const float*>(a) + i, lanes));
    Storage some[kLanes];
    hn::StoreU(hn::DemoteTo(packed, hn::BitCast(Ints(), words)), packed, some);
    std::memcpy(static_cast<Storage*>(out) + i, some, lanes * sizeof(Storage));
  });
  return true;
}

}  // namespace

ElementLoop float_loop(Function function) {
  static constexpr auto kLoops = all_loops(std::make_index_sequence<kFunctionCount>());
  return kLoops[static_cast<size_t>(function)];
}

ElementLoop unpack_loop(DType dtype) {
  if (dtype == DType::kBool) return unpack<BoolFormat>;
  return dtype == DType::kF16 ? unpack<HalfFormat> : unpack<BrainFormat>;
}

ElementLoop pack_loop(DType dtype) {
  if (dtype == DType::kBool) return pack<BoolFormat>;
  return dtype == DType::kF16 ? pack<HalfFormat> : pack<BrainFormat>;
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(float_loop);
HWY_EXPORT(unpack_loop);
HWY_EXPORT(pack_loop);

ElementLoop float_loop(Function function) { return HWY_DYNAMIC_DISPATCH(float_loop)(function); }
ElementLoop unpack_loop(DType dtype) { return HWY_DYNAMIC_DISPATCH(unpack_loop)(dtype); }
ElementLoop pack_loop(DType dtype) { return HWY_DYNAMIC_DISPATCH(pack_loop)(dtype); }

}  // namespace nntrainer::kernels
#endif
