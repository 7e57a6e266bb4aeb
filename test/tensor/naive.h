#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <vector>

#include "base/random.h"
#include "kernels/elementwise/formula.h"
#include "tensor/tensor.h"

// Single elements of every type, read, rounded and combined without any code of the library.
namespace nntrainer::test {

inline constexpr std::array kNumberTypes = {DType::kF32, DType::kF16, DType::kBF16, DType::kI8,
                                            DType::kI16, DType::kI32, DType::kI64,  DType::kU8,
                                            DType::kU16, DType::kU32, DType::kU64};

class Dice {
 public:
  explicit Dice(uint64_t seed) : random_(seed) {}

  uint64_t bits() { return random_.bits(drawn_++); }
  int below(int64_t bound) { return static_cast<int>(bits() % bound); }
  bool one_in(int chances) { return below(chances) == 0; }
  template <typename Options>
  auto pick(const Options& options) {
    return options[below(std::ssize(options))];
  }

 private:
  Random random_;
  uint64_t drawn_ = 0;
};

/// A float in `real`, or an integer in `bits`, extended to 64 by its sign if it has one.
struct Naive {
  DType dtype;
  double real = 0;
  uint64_t bits = 0;

  bool is_signed() const { return dtype >= DType::kI8 && dtype <= DType::kI64; }
  bool is_negative() const { return is_signed() && static_cast<int64_t>(bits) < 0; }
  uint64_t magnitude() const { return is_negative() ? 0 - bits : bits; }
  Scalar scalar() const {
    if (is_float(dtype)) return real;
    return is_signed() ? Scalar(static_cast<int64_t>(bits)) : Scalar(bits);
  }
};

struct FloatFormat {
  int fraction_bits;
  int bias;
};

inline FloatFormat format_of(DType dtype) {
  if (dtype == DType::kF16) return {10, 15};
  return {dtype == DType::kF32 ? 23 : 7, 127};
}

/// To nearest even.
inline Naive rounded(DType dtype, double real) {
  if (real == 0 || !std::isfinite(real)) return {dtype, real};
  const auto [fraction_bits, bias] = format_of(dtype);
  const int last_place = std::max(std::ilogb(real), 1 - bias) - fraction_bits;
  const double result = std::ldexp(std::nearbyint(std::ldexp(real, -last_place)), last_place);
  const bool overflows = result != 0 && std::ilogb(result) > bias;
  return {dtype, overflows ? result * std::numeric_limits<double>::infinity() : result};
}

inline Naive wrapped(DType dtype, uint64_t bits) {
  const auto unused = static_cast<int>(64 - 8 * size_of(dtype));
  Naive number{dtype};
  number.bits = number.is_signed() ? static_cast<int64_t>(bits << unused) >> unused
                                   : bits << unused >> unused;
  return number;
}

inline Naive decode(DType dtype, const std::byte* element) {
  uint64_t bits = 0;
  std::memcpy(&bits, element, size_of(dtype));
  if (!is_float(dtype)) return wrapped(dtype, bits);
  const auto [fraction_bits, bias] = format_of(dtype);
  const double sign = bits >> (8 * size_of(dtype) - 1) != 0 ? -1 : 1;
  const auto exponent = static_cast<int>(bits >> fraction_bits & (2 * bias + 1));
  const auto fraction = static_cast<double>(bits % (uint64_t{1} << fraction_bits));
  if (exponent == 2 * bias + 1) {
    return {dtype, fraction == 0 ? sign * std::numeric_limits<double>::infinity() : std::nan("")};
  }
  const double whole = exponent == 0 ? 0 : std::ldexp(1, fraction_bits);
  return {dtype, sign * std::ldexp(whole + fraction, std::max(exponent, 1) - bias - fraction_bits)};
}

/// Tells the signs of zero apart, but no two NaNs.
inline bool identical(const Naive& a, const Naive& b) {
  if (std::isnan(a.real) && std::isnan(b.real)) return true;
  return a.bits == b.bits && a.real == b.real && std::signbit(a.real) == std::signbit(b.real);
}

/// Floats stay clear of float32's subnormals, which 32-bit NEON flushes.
inline Naive random_number(Dice& dice, DType dtype) {
  if (is_float(dtype)) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (dice.one_in(16))
      return {dtype, dice.pick(std::array{0.0, -0.0, 1.0, kInfinity, -kInfinity, std::nan("")})};
    return rounded(dtype, (dice.below(1 << 24) - (1 << 23) + 0.5) / (1 << 21));
  }
  const uint64_t lowest = uint64_t{1} << (8 * size_of(dtype) - 1);
  return wrapped(dtype, dice.one_in(4) ? dice.pick(std::array{lowest, lowest - 1, ~uint64_t{0},
                                                              uint64_t{1}, uint64_t{3}})
                                       : dice.bits() | uint64_t{1} << dice.below(8));
}

inline Tensor random_numbers(Dice& dice, const Shape& shape, DType dtype) {
  const Tensor tensor = Tensor::uninitialized({shape.count()}, dtype);
  for (int64_t i = 0; i < tensor.count(); ++i) tensor.set({i}, random_number(dice, dtype).scalar());
  return tensor.reshaped(shape);
}

/// Where the element at `index` is, with broadcasting.
inline const std::byte* address(const Tensor& tensor, const Index& index) {
  int64_t offset = 0;
  for (int axis = -std::min(tensor.shape().rank(), index.rank()); axis < 0; ++axis) {
    if (tensor.shape()[axis] != 1) offset += index[axis] * tensor.strides()[axis];
  }
  return tensor.raw() + offset * size_of(tensor.dtype());
}

inline Naive element(const Tensor& tensor, const Index& index) {
  return decode(tensor.dtype(), address(tensor, index));
}

inline std::optional<Naive> integer_power(const Naive& a, const Naive& b) {
  if (b.is_negative() && a.bits == 0) return std::nullopt;
  if (b.is_negative() && a.magnitude() > 1) return wrapped(a.dtype, 0);
  uint64_t result = 1;
  for (int bit = 63; bit >= 0; --bit)
    result *= result * ((b.magnitude() >> bit & 1) != 0 ? a.bits : 1);
  return wrapped(a.dtype, result);
}

/// Add, subtract, multiply, divide or pow. Absent where an integer is divided by zero.
inline std::optional<Naive> combine(kernels::Function function, const Naive& a, const Naive& b) {
  using enum kernels::Function;
  const auto result = [&](double real, uint64_t bits) {
    return is_float(a.dtype) ? rounded(a.dtype, real) : wrapped(a.dtype, bits);
  };
  if (function == kAdd) return result(a.real + b.real, a.bits + b.bits);
  if (function == kSubtract) return result(a.real - b.real, a.bits - b.bits);
  if (function == kMultiply) return result(a.real * b.real, a.bits * b.bits);
  if (is_float(a.dtype))
    return result(function == kPow ? std::pow(a.real, b.real) : a.real / b.real, 0);
  if (function == kPow) return integer_power(a, b);
  if (b.bits == 0) return std::nullopt;
  const uint64_t quotient = a.magnitude() / b.magnitude();
  return result(0, a.is_negative() != b.is_negative() ? 0 - quotient : quotient);
}

}  // namespace nntrainer::test
