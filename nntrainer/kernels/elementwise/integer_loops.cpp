#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "base/error.h"
#include "kernels/elementwise/element_loops.h"
#include "kernels/operands/visit_integer.h"

namespace nntrainer::kernels {
namespace {

/// Unsigned and no narrower than int, so that arithmetic in it wraps.
template <typename T>
using Wrapping = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <typename T>
Wrapping<T> wrapping(T x) {
  return static_cast<Wrapping<T>>(x);
}

template <typename T>
bool is_negative(T x) {
  return std::is_signed_v<T> && static_cast<std::make_signed_t<T>>(x) < 0;
}

template <typename T>
Wrapping<T> magnitude(T x) {
  return is_negative(x) ? 0 - wrapping(x) : wrapping(x);
}

/// `out[i] = element(i)`. Batches of fixed length in a local array let compilers vectorise it at
/// -O2.
template <typename Result, typename Element>
bool generate(void* out, int64_t count, const Element& element) {
  constexpr int kBatch = sizeof(Result) == 8 ? 4 : sizeof(Result) == 4 ? 8 : 16;
  auto* result = static_cast<Result*>(out);
  int64_t i = 0;
  for (; i + kBatch <= count; i += kBatch) {
    Result batch[kBatch];
    for (int k = 0; k < kBatch; ++k) batch[k] = static_cast<Result>(element(i + k));
    std::memcpy(result + i, batch, sizeof(batch));
  }
  for (; i < count; ++i) result[i] = static_cast<Result>(element(i));
  return true;
}

/// The loop of a `Rule(a, b, c)` that has no state.
template <typename Result, typename T, typename First = T, typename Rule>
constexpr ElementLoop loop(Rule /*rule*/) {
  return [](const void* a, const void* b, const void* c, void* out, int64_t count) {
    return generate<Result>(out, count, [=](int64_t i) {
      return Rule()(static_cast<const First*>(a)[i], static_cast<const T*>(b)[i],
                    static_cast<const T*>(c)[i]);
    });
  };
}

template <typename T>
bool divide(const void* a, const void* b, const void* /*c*/, void* out, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const T x = static_cast<const T*>(a)[i];
    const T y = static_cast<const T*>(b)[i];
    if (y == 0) return false;
    const Wrapping<T> size = magnitude(x) / magnitude(y);
    static_cast<T*>(out)[i] = static_cast<T>(is_negative(x) != is_negative(y) ? 0 - size : size);
  }
  return true;
}

/// A negative exponent gives the quotient 1 / x^n.
template <typename T>
bool power(const void* a, const void* b, const void* /*c*/, void* out, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const T x = static_cast<const T*>(a)[i];
    const T exponent = static_cast<const T*>(b)[i];
    if (is_negative(exponent) && x == 0) return false;
    Wrapping<T> result = is_negative(exponent) && magnitude(x) > 1 ? 0 : 1;
    Wrapping<T> square = wrapping(x);
    for (Wrapping<T> n = magnitude(exponent); n > 0; n /= 2, square *= square) {
      if (n % 2 == 1) result *= square;
    }
    static_cast<T*>(out)[i] = static_cast<T>(result);
  }
  return true;
}

/// Named, so that casts and `floor` share their loops.
template <typename T>
constexpr auto kExtend = [](T a, T, T) { return static_cast<uint64_t>(a); };

template <typename T>
constexpr ElementLoop integer_loop(Function function) {
  using U = std::make_unsigned_t<T>;  // where the sign does not matter
  switch (function) {
    case Function::kCast:
    case Function::kFloor:
      return loop<U, U>(kExtend<U>);
    case Function::kNegate:
      return loop<U, U>([](U a, U, U) { return 0 - wrapping(a); });
    case Function::kAbs:
      return loop<T, T>([](T a, T, T) { return magnitude(a); });
    case Function::kRelu:
      return loop<T, T>([](T a, T, T) { return std::max<T>(a, 0); });
    case Function::kAdd:
      return loop<U, U>([](U a, U b, U) { return wrapping(a) + b; });
    case Function::kSubtract:
      return loop<U, U>([](U a, U b, U) { return wrapping(a) - b; });
    case Function::kMultiply:
      return loop<U, U>([](U a, U b, U) { return wrapping(a) * b; });
    case Function::kDivide:
      return divide<T>;
    case Function::kPow:
      return power<T>;
    case Function::kMaximum:
      return loop<T, T>([](T a, T b, T) { return std::max(a, b); });
    case Function::kMinimum:
      return loop<T, T>([](T a, T b, T) { return std::min(a, b); });
    case Function::kLess:
      return loop<float, T>([](T a, T b, T) { return a < b; });
    case Function::kLessEqual:
      return loop<float, T>([](T a, T b, T) { return a <= b; });
    case Function::kEqual:
      return loop<float, U>([](U a, U b, U) { return a == b; });
    case Function::kWhere:
      return loop<U, U, float>([](float a, U b, U c) { return a != 0 ? b : c; });
    case Function::kClamp:
      return loop<T, T>([](T a, T b, T c) { return std::min(std::max(a, b), c); });
    default:
      ensure(false, "every function that takes integers has a case here");
      return nullptr;
  }
}

// Reaching `ensure` is no constant expression.
static_assert([] {
  for (size_t k = 0; k < kFunctionCount; ++k) {
    const Takes takes = kFunctionTraits[k].takes;
    if (takes == Takes::kNumbers || takes == Takes::kAnything)
      integer_loop<int32_t>(static_cast<Function>(k));
  }
  return true;
}());

template <typename T>
bool from_float(const void* a, const void* /*b*/, const void* /*c*/, void* out, int64_t count) {
  using Limits = std::numeric_limits<T>;
  for (int64_t i = 0; i < count; ++i) {
    const float x = static_cast<const float*>(a)[i];
    if (std::isnan(x)) return false;
    T& result = static_cast<T*>(out)[i];
    if (x >= static_cast<float>(Limits::max())) {
      result = Limits::max();
    } else {
      result = x <= static_cast<float>(Limits::min()) ? Limits::min() : static_cast<T>(x);
    }
  }
  return true;
}

/// Keeps 24 bits, the last of them set if anything was lost, so that a second rounding is right.
template <typename T>
float rounded_to_odd(T x) {
  const uint64_t size = magnitude(x);
  const int lost = std::max(0, static_cast<int>(std::bit_width(size)) - 24);
  const uint64_t kept = size >> lost << lost;
  const auto result = static_cast<float>(kept | static_cast<uint64_t>(kept != size) << lost);
  return is_negative(x) ? -result : result;
}

template <typename From>
ElementLoop cast_from_integer(DType to) {
  if (to == DType::kBool) return loop<float, From>([](From a, From, From) { return a != 0; });
  if (to == DType::kBF16)
    return loop<float, From>([](From a, From, From) { return rounded_to_odd(a); });
  if (is_float(to)) return loop<float, From>([](From a, From, From) { return a; });
  return visit_integer(
      to, [&]<typename To>(To) { return loop<std::make_unsigned_t<To>, From>(kExtend<From>); });
}

}  // namespace

ElementLoop integer_loop(Function function, DType dtype) {
  return visit_integer(dtype, [&]<typename T>(T) { return integer_loop<T>(function); });
}

ElementLoop cast_loop(DType from, DType to) {
  if (is_integer(from))
    return visit_integer(from, [&]<typename T>(T) { return cast_from_integer<T>(to); });
  if (is_integer(to))
    return visit_integer(to, []<typename T>(T) -> ElementLoop { return from_float<T>; });
  if (to == DType::kBool) return loop<float, float>([](float a, float, float) { return a != 0; });
  return float_loop(Function::kCast);
}

}  // namespace nntrainer::kernels
