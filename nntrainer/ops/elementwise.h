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

Value add(Value a, Value b);
Value operator-(Value x);
inline Value operator+(Value a, Value b) { return add(a, b); }
Value operator-(Value a, Value b);
Value operator*(Value a, Value b);
Value operator/(Value a, Value b);
inline Value operator+(Value a, double b) { return a + scalar_like(a, b); }
inline Value operator-(Value a, double b) { return a - scalar_like(a, b); }
inline Value operator*(Value a, double b) { return a * scalar_like(a, b); }
inline Value operator/(Value a, double b) { return a / scalar_like(a, b); }
inline Value operator+(double a, Value b) { return b + a; }
inline Value operator-(double a, Value b) { return scalar_like(b, a) - b; }
inline Value operator*(double a, Value b) { return b * a; }
inline Value operator/(double a, Value b) { return scalar_like(b, a) / b; }
Value pow(Value base, Value exponent);
inline Value pow(Value base, double exponent) { return pow(base, scalar_like(base, exponent)); }
/// Both pass NaN on, and share the gradient between equal operands.
Value maximum(Value a, Value b);
Value minimum(Value a, Value b);

Value cast(Value x, DType dtype);
Value abs(Value x);
Value floor(Value x);
Value sqrt(Value x);
Value exp(Value x);
Value log(Value x);
Value sin(Value x);
Value cos(Value x);
Value tan(Value x);
Value tanh(Value x);
Value sigmoid(Value x);
Value softplus(Value x);
Value erf(Value x);
Value relu(Value x);
Value gelu(Value x);
/// The slope is 0 at the bounds. NaN stays NaN, as in `relu`.
Value clamp(Value x, double low, double high);

// These give booleans.
Value less(Value a, Value b);
Value less_equal(Value a, Value b);
Value equal(Value a, Value b);
Value logical_and(Value a, Value b);
Value logical_or(Value a, Value b);
Value logical_not(Value x);

Value where(Value condition, Value if_true, Value if_false);

/// Any of the above by its function. Only a cast looks at `cast_to`.
Value elementwise(kernels::Function function, Values operands, DType cast_to = DType::kF32);

/// The function that `op` applies, if it is one of the above. For passes that fuse them.
std::optional<kernels::Function> elementwise_function(const Op& op);
bool applies(Value y, kernels::Function function);
/// Also true of several that have been fused. `Kernel::flops` tells what running one costs.
bool is_elementwise(const Op& op);

}  // namespace nntrainer
