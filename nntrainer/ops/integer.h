#pragma once

#include <optional>

#include "graph/graph.h"
#include "kernels/reduction/accumulate.h"

namespace nntrainer {

// Arithmetic on i64 that would lose digits in float32. None of it has a gradient.

/// The listed axes become 1.
Value accumulate(Value x, const Axes& axes, kernels::Accumulation kind);
/// The kind, if `y` is the result of `accumulate`.
std::optional<kernels::Accumulation> accumulation_of(Value y);

/// To a float32 power, in double precision and without the fraction. The operands broadcast.
/// A result that is no i64 is an error when the plan runs.
Value integer_power(Value base, Value exponent);
bool is_integer_power(Value y);

}  // namespace nntrainer
