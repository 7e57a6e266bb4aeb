#include "ops/elementwise/elementwise_rules.h"

#include <cmath>

#include "graph/leaf.h"
#include "ops/elementwise.h"
#include "tensor/evaluate.h"

namespace nntrainer {
namespace {

using kernels::Function;

// A folded constant is held beside its operands, so large ones are computed when they are needed.
constexpr int64_t kLargestFoldedCount = 1024;

Value fold_constants(const kernels::Formula& formula, const Values& operands) {
  std::vector<const Tensor*> tensors;
  Shape shape;
  for (const Value x : operands) {
    if (constant_of(x) == nullptr) return {};
    tensors.push_back(constant_of(x));
    shape = broadcast_shapes("folding", shape, tensors.back()->shape());
  }
  if (shape.count() > kLargestFoldedCount) return {};
  Tensor result;
  evaluate("folding", formula, tensors, shape, result);
  return constant(operands.front().graph(), result);
}

Value operand(Value x, int index = 0) { return x.node().inputs[index]; }
bool is_negated(Value x) { return applies(x, Function::kNegate); }

/// Whether adding `x`, or subtracting it, changes no bit of any number.
bool is_neutral(Value x, bool added) {
  const std::optional<double> number = scalar_of(x);
  return number == 0 && (is_integer(x.dtype()) || std::signbit(*number) == added);
}

Value simplify_negation(Value x) {
  if (is_negated(x)) return operand(x);
  if (is_integer(x.dtype()) && applies(x, Function::kSubtract)) return operand(x, 1) - operand(x);
  // A choice between two numbers, such as a one-hot.
  if (applies(x, Function::kWhere) && scalar_of(operand(x, 1)) && scalar_of(operand(x, 2))) {
    return where(operand(x), -operand(x, 1), -operand(x, 2));
  }
  return {};
}

Value simplify_sum(Value a, Value b) {
  if (is_neutral(b, true)) return a;
  if (is_neutral(a, true)) return b;
  if (is_negated(b)) return a - operand(b);
  return is_negated(a) ? b - operand(a) : Value();
}

Value simplify_difference(Value a, Value b) {
  if (is_neutral(b, false)) return a;
  if (is_negated(b)) return a + operand(b);
  if (!is_integer(a.dtype())) return {};
  if (a == b) return scalar_like(a, 0);
  if (scalar_of(a) == 0) return -b;
  return is_negated(a) ? -(operand(a) + b) : Value();
}

Value simplify_product(Value a, Value b) {
  if (scalar_of(b) == 1) return a;
  if (scalar_of(a) == 1) return b;
  const bool vanishes = is_integer(a.dtype()) && (scalar_of(a) == 0 || scalar_of(b) == 0);
  return vanishes ? scalar_like(a, 0) : Value();
}

}  // namespace

Value simplify_elementwise(const kernels::Formula& formula, const Values& operands) {
  if (const Value folded = fold_constants(formula, operands)) return folded;
  const Value a = operands.front();
  const Value b = operands.back();
  switch (formula.terms().front().function) {
    case Function::kNegate:
      return simplify_negation(a);
    case Function::kAdd:
      return simplify_sum(a, b);
    case Function::kSubtract:
      return simplify_difference(a, b);
    case Function::kMultiply:
      return simplify_product(a, b);
    case Function::kDivide:
    case Function::kPow:
      return scalar_of(b) == 1 ? a : Value();
    case Function::kWhere:
      if (!scalar_of(a)) return {};
      return scalar_of(a) == 0 ? b : operands[1];
    default:
      return {};
  }
}

}  // namespace nntrainer
