#include "ops/elementwise/elementwise_op.h"

#include <algorithm>
#include <array>
#include <numbers>

#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "tensor/evaluate.h"

namespace nntrainer {
namespace {

using kernels::Function;

/// 0 where a < b, half of `dy` where they are equal, and `dy` elsewhere.
Value unless_less(Value a, Value b, Value dy) {
  return where(less(a, b), scalar_like(dy, 0), where(equal(a, b), dy / 2, dy));
}

/// Gradients at the shape of the result, before they are summed over broadcast axes.
Values derivative(Function function, const Backward& b) {
  const Value x = b.x();
  const Value y = b.y();
  const Value dy = b.dy();
  const Value zero = scalar_like(dy, 0);
  switch (function) {
    case Function::kCast:
      return {cast(dy, x.dtype())};
    case Function::kNegate:
      return {-dy};
    case Function::kAbs:
      return {where(less(zero, x), dy, where(less(x, zero), -dy, zero))};
    case Function::kSqrt:
      return {dy / (2 * y)};
    case Function::kExp:
      return {dy * y};
    case Function::kLog:
      return {dy / x};
    case Function::kSin:
      return {dy * cos(x)};
    case Function::kCos:
      return {-(dy * sin(x))};
    case Function::kTan:
      return {dy * (1 + y * y)};
    case Function::kTanh:
      return {dy * (1 - y * y)};
    case Function::kSigmoid:
      return {dy * y * (1 - y)};
    case Function::kSoftplus:
      return {dy * sigmoid(x)};
    case Function::kErf:
      return {dy * exp(-(x * x)) * (2 * std::numbers::inv_sqrtpi)};
    case Function::kRelu:
      return {where(less(zero, y), dy, zero)};
    case Function::kGelu:
      return {dy * elementwise(Function::kGeluSlope, {x})};
    case Function::kAdd:
      return {dy, dy};
    case Function::kSubtract:
      return {dy, -dy};
    case Function::kMultiply:
      return {dy * b.x(1), dy * x};
    case Function::kDivide:
      return {dy / b.x(1), -(dy * y / b.x(1))};
    case Function::kPow:
      // At a base or an exponent of 0, the plain formulas would multiply 0 by infinity.
      return {where(equal(b.x(1), zero), zero, dy * b.x(1) * pow(x, b.x(1) - 1)),
              dy * y * log(where(equal(x, zero), scalar_like(x, 1), x))};
    case Function::kMaximum:
      return {unless_less(x, b.x(1), dy), unless_less(b.x(1), x, dy)};
    case Function::kMinimum:
      return {unless_less(b.x(1), x, dy), unless_less(x, b.x(1), dy)};
    case Function::kWhere:
      return {Value(), where(x, dy, zero), where(x, zero, dy)};
    case Function::kClamp:
      return {where(less(b.x(1), y), where(less(y, b.x(2)), dy, zero), zero)};
    default:
      return {};
  }
}

}  // namespace

Elementwise::Elementwise(const kernels::Formula& formula) : formula_(formula) {
  for (const kernels::Formula::Term& term : formula.terms()) {
    name_ += cat(name_.empty() ? "" : "+", kernels::function_name(term.function));
  }
}

std::optional<Function> Elementwise::function() const {
  if (formula_.terms().size() > 1) return std::nullopt;
  return formula_.terms().front().function;
}

std::string Elementwise::attributes() const {
  std::string text;
  int value = formula_.inputs();
  for (const kernels::Formula::Term& term : formula_.terms()) {
    text += cat(static_cast<int>(term.function), formula_.dtype(value++), "(",
                join(term.operands, " "), ")");
  }
  return text;
}

std::vector<Type> Elementwise::infer(std::span<const Type> inputs) const {
  Dims dims;
  for (const Type& input : inputs) dims = broadcast_dims(name(), dims, input.dims);
  return {{formula_.result_dtype(), dims}};
}

Values Elementwise::gradient(const Backward& backward) const {
  ensure(function().has_value(), "elementwise ops are fused after differentiation");
  Values parts = derivative(*function(), backward);
  for (int k = 0; k < static_cast<int>(parts.size()); ++k) {
    if (parts[k] && backward.wanted[k]) parts[k] = sum_to(parts[k], backward.x(k).dims());
  }
  return parts;
}

Kernel Elementwise::prepare(const Signature& signature) const {
  const auto run = [formula = formula_](const Call& call) {
    std::array<kernels::ElementView, kernels::Formula::kMaxInputs> inputs;
    std::transform(call.inputs.begin(), call.inputs.end(), inputs.begin(), element_view);
    kernels::evaluate(formula, std::span(inputs).first(call.inputs.size()),
                      element_view(call.outputs[0]), &call.workspace.pool);
  };
  return {run, {}, signature.out().count() * formula_.cost()};
}

// With equal sizes in bytes, equal element sizes also rule out broadcasting.
bool Elementwise::can_overwrite(int input, int /*output*/) const {
  return size_of(formula_.dtype(input)) == size_of(formula_.result_dtype());
}

}  // namespace nntrainer
