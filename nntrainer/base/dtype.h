#pragma once

#include <cstdint>
#include <string_view>

namespace nntrainer {

/// `kBool` takes one byte, 0 or 1.
enum class DType : uint8_t {
  kF32,
  kF16,
  kBF16,
  kI8,
  kI16,
  kI32,
  kI64,
  kU8,
  kU16,
  kU32,
  kU64,
  kBool
};

/// Storage for the 16-bit floats; arithmetic on them is done in float32.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

int64_t size_of(DType dtype);
std::string_view to_string(DType dtype);

constexpr bool is_float(DType dtype) { return dtype <= DType::kBF16; }
constexpr bool is_integer(DType dtype) { return !is_float(dtype) && dtype != DType::kBool; }

constexpr DType dtype_of(const float*) { return DType::kF32; }
constexpr DType dtype_of(const Float16*) { return DType::kF16; }
constexpr DType dtype_of(const BFloat16*) { return DType::kBF16; }
constexpr DType dtype_of(const int8_t*) { return DType::kI8; }
constexpr DType dtype_of(const int16_t*) { return DType::kI16; }
constexpr DType dtype_of(const int32_t*) { return DType::kI32; }
constexpr DType dtype_of(const int64_t*) { return DType::kI64; }
constexpr DType dtype_of(const uint8_t*) { return DType::kU8; }
constexpr DType dtype_of(const uint16_t*) { return DType::kU16; }
constexpr DType dtype_of(const uint32_t*) { return DType::kU32; }
constexpr DType dtype_of(const uint64_t*) { return DType::kU64; }
constexpr DType dtype_of(const bool*) { return DType::kBool; }

template <typename T>
inline constexpr DType kDTypeOf = dtype_of(static_cast<const T*>(nullptr));

}  // namespace nntrainer
