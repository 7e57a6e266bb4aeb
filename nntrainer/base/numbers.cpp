#include "base/numbers.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace nntrainer {
namespace {

using Family = NumberFormat::Family;

static_assert(std::endian::native == std::endian::little, "files are read as little-endian");

float widen(Float16 half) {
  const int exponent = half.bits >> 10 & 31;
  const auto fraction = static_cast<float>(half.bits & 1023);
  float magnitude =
      std::ldexp(exponent == 0 ? fraction : fraction + 1024, std::max(exponent, 1) - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return half.bits >> 15 != 0 ? -magnitude : magnitude;
}

float widen(BFloat16 half) { return std::bit_cast<float>(static_cast<uint32_t>(half.bits) << 16); }

int64_t widen(uint64_t number) {
  return static_cast<int64_t>(std::min<uint64_t>(number, std::numeric_limits<int64_t>::max()));
}

template <typename T>
T widen(T number) {
  return number;
}

template <typename From, typename To>
void decode(bool big_endian, const void* from, int64_t count, To* to) {
  const char* bytes = static_cast<const char*>(from);
  for (int64_t i = 0; i < count; ++i, bytes += sizeof(From)) {
    From number;
    if (big_endian) {
      std::reverse_copy(bytes, bytes + sizeof(From), reinterpret_cast<char*>(&number));
    } else {
      std::memcpy(&number, bytes, sizeof(From));
    }
    to[i] = static_cast<To>(+widen(number));
  }
}

template <typename From>
void decode_quickly(const void* from, int64_t count, float* to) {
  using Unaligned [[gnu::aligned(1), gnu::may_alias]] = From;
  const auto* numbers = static_cast<const Unaligned*>(from);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) to[i] = static_cast<float>(numbers[i]);
}

template <typename To>
void decode_integers(NumberFormat format, const void* from, int64_t count, To* to) {
  // By the logarithm of the size.
  constexpr std::array kSigned = {decode<int8_t, To>, decode<int16_t, To>, decode<int32_t, To>,
                                  decode<int64_t, To>};
  constexpr std::array kUnsigned = {decode<uint8_t, To>, decode<uint16_t, To>, decode<uint32_t, To>,
                                    decode<uint64_t, To>};
  const auto& decoders = format.family == Family::kSigned ? kSigned : kUnsigned;
  decoders[std::countr_zero<unsigned>(format.bytes)](format.big_endian, from, count, to);
}

template <typename To>
void decode_reals(NumberFormat format, const void* from, int64_t count, To* to) {
  if (!format.is_float()) return decode_integers(format, from, count, to);
  if (format.family == Family::kBFloat) return decode<BFloat16>(format.big_endian, from, count, to);
  if (format.bytes == 2) return decode<Float16>(format.big_endian, from, count, to);
  if (format.bytes == sizeof(To) && !format.big_endian) {
    std::memcpy(to, from, count * sizeof(To));
  } else {
    (format.bytes == 8 ? decode<double, To> : decode<float, To>)(format.big_endian, from, count,
                                                                 to);
  }
}

}  // namespace

NumberFormat NumberFormat::of(DType dtype) {
  if (dtype == DType::kF32) return {Family::kFloat, 4};
  Family family = Family::kUnsigned;
  if (dtype == DType::kF16) family = Family::kFloat;
  if (dtype == DType::kBF16) family = Family::kBFloat;
  if (dtype >= DType::kI8 && dtype <= DType::kI64) family = Family::kSigned;
  if (dtype == DType::kBool) family = Family::kBool;
  return {family, static_cast<int>(size_of(dtype))};
}

void decode_numbers(NumberFormat format, const void* from, int64_t count, float* to) {
  // Those of images and of tables.
  if (format.family == Family::kUnsigned && format.bytes == 1)
    return decode_quickly<uint8_t>(from, count, to);
  if (format.family == Family::kFloat && format.bytes == 8 && !format.big_endian)
    return decode_quickly<double>(from, count, to);
  decode_reals(format, from, count, to);
}

void decode_numbers(NumberFormat format, const void* from, int64_t count, double* to) {
  decode_reals(format, from, count, to);
}

void decode_numbers(NumberFormat format, const void* from, int64_t count, int64_t* to) {
  decode_integers(format, from, count, to);
}

void shift_and_divide(const float* from, int64_t count, float shift, float divisor, float* to) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) to[i] = (from[i] - shift) / divisor;
}

std::optional<int64_t> find_non_finite(const float* numbers, int64_t count) {
  // Only the largest exponent carries into the sign.
  uint32_t carries = 0;
#pragma omp simd reduction(| : carries)
  for (int64_t i = 0; i < count; ++i)
    carries |= (std::bit_cast<uint32_t>(numbers[i]) & 0x7f800000) + 0x800000;
  for (int64_t i = 0; carries >> 31 != 0 && i < count; ++i) {
    if (!std::isfinite(numbers[i])) return i;
  }
  return std::nullopt;
}

}  // namespace nntrainer
