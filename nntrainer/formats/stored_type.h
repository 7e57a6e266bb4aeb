#pragma once

#include <optional>
#include <string_view>

#include "base/numbers.h"

namespace nntrainer {

/// How a file stores the elements of a tensor. Each reader maps its format's own names to these.
enum class StoredType : uint8_t {
  // In the order of `DType`.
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
  kBool,
  kF64,
  kI4,  // two to a byte, the earlier one in its low half
  // These are only named in messages. The narrow floats mean little without their scales.
  kU4,
  kF4,
  kF6E2M3,
  kF6E3M2,
  kF8E4M3,
  kF8E4M3Fnuz,
  kF8E5M2,
  kF8E5M2Fnuz,
  kF8E8M0,
  kC64,
  kC128,
  kString,
  kUnknown,
};

constexpr StoredType stored_type(DType dtype) { return static_cast<StoredType>(dtype); }
/// As safetensors spells it.
std::string_view to_string(StoredType type);
StoredType stored_type_named(std::string_view name);

/// 0 if elements have no one size.
int bits_of(StoredType type);
/// Absent unless `decode_numbers` reads it.
std::optional<NumberFormat> number_format(StoredType type);
/// The type of a tensor that holds the same bytes, if there is one.
std::optional<DType> exact_type(StoredType type);
/// The type that a model computes such numbers in: float32 for every float. Throws if it has none.
DType computed_type(StoredType type);

}  // namespace nntrainer
