#pragma once

#include <cstdint>

#include "kernels/elementwise/formula.h"

namespace nntrainer::kernels {

/// One function over `count` consecutive elements. `out` may be an operand of the same element
/// size. Returns false if some element has no result.
///
/// Booleans and 16-bit floats are packed in memory, but the loops that compute take and give them
/// as float32, a boolean as 0 or 1. So one set of float loops serves four types.
using ElementLoop = bool (*)(const void* a, const void* b, const void* c, void* out, int64_t count);

constexpr bool is_packed(DType dtype) { return !is_integer(dtype) && dtype != DType::kF32; }

/// From a packed type to float32.
ElementLoop unpack_loop(DType dtype);
/// From float32 to a packed type. Rounds to nearest even, and keeps infinity and NaN.
ElementLoop pack_loop(DType dtype);

/// A cast copies.
ElementLoop float_loop(Function function);
ElementLoop integer_loop(Function function, DType dtype);
/// Where `to` is packed, the loop gives float32 that `pack_loop` rounds as if in one step.
ElementLoop cast_loop(DType from, DType to);

}  // namespace nntrainer::kernels
