#pragma once

#include <cstdint>

#include "base/dtype.h"

namespace nntrainer::kernels {

/// Calls `visit` with a zero of the C++ type of `dtype`, which is an integer type.
template <typename Visit>
auto visit_integer(DType dtype, const Visit& visit) {
  if (dtype == DType::kI8) return visit(int8_t{});
  if (dtype == DType::kI16) return visit(int16_t{});
  if (dtype == DType::kI32) return visit(int32_t{});
  if (dtype == DType::kI64) return visit(int64_t{});
  if (dtype == DType::kU8) return visit(uint8_t{});
  if (dtype == DType::kU16) return visit(uint16_t{});
  if (dtype == DType::kU32) return visit(uint32_t{});
  return visit(uint64_t{});
}

}  // namespace nntrainer::kernels
