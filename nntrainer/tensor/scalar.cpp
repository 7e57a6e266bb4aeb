#include "tensor/scalar.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "kernels/elementwise/element_loops.h"
#include "kernels/operands/visit_integer.h"

namespace nntrainer {
namespace {

template <typename T>
T read(const std::byte* element) {
  T value;
  std::memcpy(&value, element, sizeof(T));
  return value;
}

/// The last bit is set if anything was lost, so that a second rounding is right.
float rounded_to_odd(double real) {
  const auto nearest = static_cast<float>(real);
  if (nearest == real || !std::isfinite(nearest)) return nearest;
  const auto bits = std::bit_cast<uint32_t>(nearest);
  return std::bit_cast<float>((std::abs(nearest) > std::abs(real) ? bits - 1 : bits) | 1);
}

}  // namespace

Scalar Scalar::load(const std::byte* element, DType dtype) {
  if (dtype == DType::kF32) return read<float>(element);
  if (dtype == DType::kBool) return read<uint8_t>(element) != 0;
  if (is_integer(dtype)) {
    return kernels::visit_integer(dtype, [&]<typename T>(T) { return Scalar(read<T>(element)); });
  }
  float wide = 0;
  kernels::unpack_loop(dtype)(element, element, element, &wide, 1);
  return wide;
}

void Scalar::store(std::byte* element, DType dtype) const {
  if (dtype == DType::kF32) {
    const auto rounded = static_cast<float>(real_);
    std::memcpy(element, &rounded, sizeof(rounded));
    return;
  }
  alignas(uint64_t) std::byte staged[sizeof(uint64_t)] = {};
  bool fits = false;
  if (is_float(dtype)) {
    const float wide = rounded_to_odd(real_);
    kernels::pack_loop(dtype)(&wide, &wide, &wide, staged, 1);
    fits = !std::isfinite(real_) || std::isfinite(load(staged, dtype).real_);
  } else {
    kernels::visit_integer(dtype == DType::kBool ? DType::kU8 : dtype, [&]<typename T>(T) {
      const auto narrow = static_cast<T>(bits());
      std::memcpy(staged, &narrow, sizeof(T));
    });
    fits = distance(load(staged, dtype), *this) == 0;
  }
  if (!fits) throw invalid(dtype, " cannot hold the number ", *this, "; cast the tensor first");
  std::memcpy(element, staged, size_of(dtype));
}

uint64_t Scalar::bits() const {
  const auto rest = static_cast<uint64_t>(static_cast<int64_t>(rest_));
  if (real_ >= 0 && real_ < 0x1p64) return static_cast<uint64_t>(real_) + rest;
  if (real_ < 0 && real_ >= -0x1p63)
    return static_cast<uint64_t>(static_cast<int64_t>(real_)) + rest;
  return rest;
}

double distance(const Scalar& a, const Scalar& b) {
  return std::abs((a.real_ == b.real_ ? 0 : a.real_ - b.real_) + (a.rest_ - b.rest_));
}

std::string to_string(const Scalar& scalar) {
  const uint64_t whole = scalar.bits();
  if (whole != 0 && distance(scalar, whole) == 0) return cat(whole);
  if (whole != 0 && distance(scalar, static_cast<int64_t>(whole)) == 0)
    return cat(static_cast<int64_t>(whole));
  const auto narrow = static_cast<float>(scalar.real_);
  return narrow == scalar.real_ ? format_real(narrow) : format_real(scalar.real_);
}

}  // namespace nntrainer
