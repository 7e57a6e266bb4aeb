#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "base/dtype.h"

namespace nntrainer {

/// A number of any C++ type, held without loss. Beside a tensor it takes the tensor's type.
class Scalar {
 public:
  template <typename T>
    requires std::is_arithmetic_v<T>
  Scalar(T number) : real_(static_cast<double>(number)) {
    if constexpr (std::is_integral_v<T> && sizeof(T) == sizeof(double)) {
      const T low = number & 0x7ff;  // the other 53 bits convert exactly
      rest_ = static_cast<double>(low) - (real_ - static_cast<double>(number - low));
    }
  }

  static Scalar load(const std::byte* element, DType dtype);
  /// Rounds to a float type. Throws if the type cannot hold the number: a fraction or an integer
  /// out of range for the other types, a finite number that would overflow for the 16-bit floats.
  void store(std::byte* element, DType dtype) const;

  /// Rounds integers beyond 2^53.
  operator double() const { return real_; }

  /// |a - b|, taken before integers are rounded, so that it is 0 only for equal numbers.
  friend double distance(const Scalar& a, const Scalar& b);
  friend std::string to_string(const Scalar& scalar);

 private:
  /// The whole part, modulo 2^64. It is 0 for a number beyond 64 bits.
  uint64_t bits() const;

  double real_;
  double rest_ = 0;  // what rounding an integer to `real_` lost
};

}  // namespace nntrainer
