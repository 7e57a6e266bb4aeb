#include "ops/elementwise/rounding.h"

#include <cmath>

#include "ops/elementwise.h"

namespace nntrainer {
namespace {

using kernels::Function;

/// Around this number, float32 holds whole numbers only.
constexpr double kWholeNumbersOnly = 3 * kRoundingLimit;

/// The first operand, if `y` applies `function` to that and `number`.
Value first_operand(Value y, Function function, double number) {
  return y && applies(y, function) && scalar_of(y.node().inputs[1]) == number ? y.node().inputs[0]
                                                                              : Value();
}

}  // namespace

Value nearest_whole(Value x) { return (x + kWholeNumbersOnly) - kWholeNumbersOnly; }

// The clamp comes first, where it becomes part of a convolution.
Value nearest_code(Value x, const Grid& grid) {
  return nearest_whole(clamp(x, grid.low * grid.scale, grid.high * grid.scale) / grid.scale);
}

std::optional<std::pair<Value, Grid>> rounded_to_grid(Value y) {
  // A graph leaves out a scale of 1.
  const bool is_scaled = applies(y, Function::kMultiply);
  const std::optional<double> scale = is_scaled ? scalar_of(y.node().inputs[1]) : 1;
  if (!scale) return std::nullopt;
  Value x =
      first_operand(is_scaled ? y.node().inputs[0] : y, Function::kSubtract, kWholeNumbersOnly);
  x = first_operand(x, Function::kAdd, kWholeNumbersOnly);
  if (is_scaled) x = first_operand(x, Function::kDivide, *scale);
  if (!x || !applies(x, Function::kClamp)) return std::nullopt;
  const auto end = [&](int k) {
    return std::round(scalar_of(x.node().inputs[k]).value_or(NAN) / *scale);
  };
  return std::pair(x.node().inputs[0], Grid{static_cast<float>(*scale), end(1), end(2)});
}

}  // namespace nntrainer
