#pragma once

#include <optional>

#include "graph/graph.h"
#include "kernels/elementwise/formula.h"
#include "tensor/scalar.h"

namespace nntrainer {

// Operands broadcast as in NumPy and have one type: nothing is promoted. A plain number takes the
// type of the other operand. A graph that simplifies folds constants and drops what changes no bit.

/// A constant of rank 0.
Value scalar(Graph& graph, Scalar number, DType dtype = DType::kF32);
inline Value scalar_like(Value x, Scalar number) { return scalar(x.graph(), number, x.dtype()); }
/// The number in a constant that has one element.
std::optional<double> scalar_of(Value x);

/// Any row of kernels/elementwise/function.h. Only a cast looks at `cast_to`.
Value elementwise(kernels::Function function, Values operands, DType cast_to = DType::kF32);
Value elementwise(kernels::Function function, Value x);
Value elementwise(kernels::Function function, Value a, Value b);

inline Value add(Value a, Value b) { return elementwise(kernels::Function::kAdd, a, b); }
inline Value operator-(Value x) { return elementwise(kernels::Function::kNegate, x); }
inline Value operator+(Value a, Value b) { return add(a, b); }
inline Value operator-(Value a, Value b) { return elementwise(kernels::Function::kSubtract, a, b); }
inline Value operator*(Value a, Value b) { return elementwise(kernels::Function::kMultiply, a, b); }
inline Value operator/(Value a, Value b) { return elementwise(kernels::Function::kDivide, a, b); }
inline Value operator+(Value a, double b) { return a + scalar_like(a, b); }
inline Value operator-(Value a, double b) { return a - scalar_like(a, b); }
inline Value operator*(Value a, double b) { return a * scalar_like(a, b); }
inline Value operator/(Value a, double b) { return a / scalar_like(a, b); }
inline Value operator+(double a, Value b) { return b + a; }
inline Value operator-(double a, Value b) { return scalar_like(b, a) - b; }
inline Value operator*(double a, Value b) { return b * a; }
inline Value operator/(double a, Value b) { return scalar_like(b, a) / b; }
inline Value pow(Value base, Value exponent) {
  return elementwise(kernels::Function::kPow, base, exponent);
}
inline Value pow(Value base, double exponent) { return pow(base, scalar_like(base, exponent)); }
/// Both pass NaN on, and share the gradient between equal operands.
inline Value maximum(Value a, Value b) { return elementwise(kernels::Function::kMaximum, a, b); }
inline Value minimum(Value a, Value b) { return elementwise(kernels::Function::kMinimum, a, b); }

Value cast(Value x, DType dtype);
inline Value abs(Value x) { return elementwise(kernels::Function::kAbs, x); }
inline Value floor(Value x) { return elementwise(kernels::Function::kFloor, x); }
inline Value sqrt(Value x) { return elementwise(kernels::Function::kSqrt, x); }
inline Value exp(Value x) { return elementwise(kernels::Function::kExp, x); }
inline Value log(Value x) { return elementwise(kernels::Function::kLog, x); }
inline Value sin(Value x) { return elementwise(kernels::Function::kSin, x); }
inline Value cos(Value x) { return elementwise(kernels::Function::kCos, x); }
inline Value tan(Value x) { return elementwise(kernels::Function::kTan, x); }
inline Value tanh(Value x) { return elementwise(kernels::Function::kTanh, x); }
inline Value sigmoid(Value x) { return elementwise(kernels::Function::kSigmoid, x); }
inline Value softplus(Value x) { return elementwise(kernels::Function::kSoftplus, x); }
inline Value erf(Value x) { return elementwise(kernels::Function::kErf, x); }
inline Value relu(Value x) { return elementwise(kernels::Function::kRelu, x); }
inline Value gelu(Value x) { return elementwise(kernels::Function::kGelu, x); }
/// The slope is 0 at the bounds. NaN stays NaN, as in `relu`.
Value clamp(Value x, double low, double high);

// These give booleans.
inline Value less(Value a, Value b) { return elementwise(kernels::Function::kLess, a, b); }
inline Value less_equal(Value a, Value b) {
  return elementwise(kernels::Function::kLessEqual, a, b);
}
inline Value equal(Value a, Value b) { return elementwise(kernels::Function::kEqual, a, b); }
inline Value logical_and(Value a, Value b) { return elementwise(kernels::Function::kAnd, a, b); }
inline Value logical_or(Value a, Value b) { return elementwise(kernels::Function::kOr, a, b); }
inline Value logical_not(Value x) { return elementwise(kernels::Function::kNot, x); }

Value where(Value condition, Value if_true, Value if_false);

/// The function that `op` applies, if it is one of the above. For passes that fuse them.
std::optional<kernels::Function> elementwise_function(const Op& op);
bool applies(Value y, kernels::Function function);
/// Also true of several that have been fused. `Kernel::flops` tells what running one costs.
bool is_elementwise(const Op& op);

}  // namespace nntrainer
