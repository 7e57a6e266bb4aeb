#pragma once

#include <cstdint>
#include <optional>

#include "base/dtype.h"

namespace nntrainer {

/// How a file stores a number. Files know more kinds than tensors do.
struct NumberFormat {
  enum class Family : uint8_t { kFloat, kBFloat, kSigned, kUnsigned, kBool };

  Family family;
  int bytes;
  bool big_endian = false;

  static NumberFormat of(DType dtype);
  bool is_float() const { return family == Family::kFloat || family == Family::kBFloat; }
  bool operator==(const NumberFormat& other) const = default;
};

/// Converts `count` numbers, which need no alignment. A double beyond float32 becomes infinite.
void decode_numbers(NumberFormat format, const void* from, int64_t count, float* to);
void decode_numbers(NumberFormat format, const void* from, int64_t count, double* to);
/// For formats that are not floats. An unsigned number beyond int64 becomes the largest one.
void decode_numbers(NumberFormat format, const void* from, int64_t count, int64_t* to);

/// to = (from - shift) / divisor, where `to` may be `from`.
void shift_and_divide(const float* from, int64_t count, float shift, float divisor, float* to);

/// The position of the first NaN or infinity.
std::optional<int64_t> find_non_finite(const float* numbers, int64_t count);

}  // namespace nntrainer
