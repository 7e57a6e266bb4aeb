#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// Every elementwise function, as ROW(id, name, arity, takes, gives, cost, onnx, gradients...).
// It is a macro so that one row serves folders that cannot include each other: each expands only
// the columns that it understands.
//
// `onnx` is the operator that does the same, or "". Each operand has a gradient, or `none`. It is
// written with ops/elementwise.h on the operands `a`, `b` and `c`, the result `y`, its gradient
// `dy`, and `zero`. What it reads stays in memory until the backward pass.
//
// A row does not compile without its code in float_loops.cpp and, if it takes integers, in
// integer_loops.cpp.
// clang-format off
#define NNTRAINER_FUNCTIONS(ROW)                                                                   \
  ROW(kCast, "cast", 1, kAnything, kAsked, 1, "Cast", cast(dy, a.dtype()))                         \
  ROW(kNegate, "negate", 1, kNumbers, kSame, 1, "Neg", -dy)                                        \
  ROW(kAbs, "abs", 1, kNumbers, kSame, 1, "Abs",                                                   \
      where(less(zero, a), dy, where(less(a, zero), -dy, zero)))                                   \
  ROW(kFloor, "floor", 1, kNumbers, kSame, 4, "Floor", none)                                       \
  ROW(kSqrt, "sqrt", 1, kFloats, kSame, 4, "Sqrt", dy / (2 * y))                                   \
  ROW(kExp, "exp", 1, kFloats, kSame, 8, "Exp", dy * y)                                            \
  ROW(kLog, "log", 1, kFloats, kSame, 12, "Log", dy / a)                                           \
  ROW(kSin, "sin", 1, kFloats, kSame, 100, "Sin", dy * cos(a))                                     \
  ROW(kCos, "cos", 1, kFloats, kSame, 100, "Cos", -(dy * sin(a)))                                  \
  ROW(kTan, "tan", 1, kFloats, kSame, 200, "Tan", dy * (1 + y * y))                                \
  ROW(kTanh, "tanh", 1, kFloats, kSame, 12, "Tanh", dy * (1 - y * y))                              \
  ROW(kSigmoid, "sigmoid", 1, kFloats, kSame, 8, "Sigmoid", dy * y * (1 - y))                      \
  ROW(kSoftplus, "softplus", 1, kFloats, kSame, 14, "Softplus", dy * sigmoid(a))                   \
  ROW(kErf, "erf", 1, kFloats, kSame, 18, "Erf",                                                   \
      dy * exp(-(a * a)) * (2 * std::numbers::inv_sqrtpi))                                         \
  ROW(kRelu, "relu", 1, kNumbers, kSame, 1, "Relu", where(less(zero, y), dy, zero))                \
  ROW(kGelu, "gelu", 1, kFloats, kSame, 14, "", dy * elementwise(Function::kGeluSlope, a))         \
  ROW(kGeluSlope, "gelu_slope", 1, kFloats, kSame, 14, "",                                         \
      dy * exp(a * a * -0.5) * (2 - a * a) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2))     \
  ROW(kAdd, "add", 2, kNumbers, kSame, 1, "Add", dy, dy)                                           \
  ROW(kSubtract, "subtract", 2, kNumbers, kSame, 1, "Sub", dy, -dy)                                \
  ROW(kMultiply, "multiply", 2, kNumbers, kSame, 1, "Mul", dy * b, dy * a)                         \
  ROW(kDivide, "divide", 2, kNumbers, kSame, 2, "Div", dy / b, -(dy * y / b))                      \
  /* At a base or an exponent of 0, the plain formulas would multiply 0 by infinity. */            \
  ROW(kPow, "pow", 2, kNumbers, kSame, 150, "Pow",                                                 \
      where(equal(b, zero), zero, dy * b * pow(a, b - 1)),                                         \
      dy * y * log(where(equal(a, zero), scalar_like(a, 1), a)))                                   \
  ROW(kMaximum, "maximum", 2, kNumbers, kSame, 1, "Max",                                           \
      unless_less(a, b, dy), unless_less(b, a, dy))                                                \
  ROW(kMinimum, "minimum", 2, kNumbers, kSame, 1, "Min",                                           \
      unless_less(b, a, dy), unless_less(a, b, dy))                                                \
  ROW(kLess, "less", 2, kNumbers, kBool, 1, "Less", none, none)                                    \
  ROW(kLessEqual, "less_equal", 2, kNumbers, kBool, 1, "LessOrEqual", none, none)                  \
  ROW(kEqual, "equal", 2, kAnything, kBool, 1, "Equal", none, none)                                \
  ROW(kAnd, "and", 2, kBooleans, kBool, 1, "And", none, none)                                      \
  ROW(kOr, "or", 2, kBooleans, kBool, 1, "Or", none, none)                                         \
  ROW(kNot, "not", 1, kBooleans, kBool, 1, "Not", none)                                            \
  ROW(kWhere, "where", 3, kAnything, kSame, 1, "Where",                                            \
      none, where(a, dy, zero), where(a, zero, dy))                                                \
  ROW(kClamp, "clamp", 3, kNumbers, kSame, 1, "Clip",                                              \
      where(less(b, y), where(less(y, c), dy, zero), zero), none, none)
// clang-format on

namespace nntrainer::kernels {

/// A function of one element from each of up to three operands.
///
/// Integers wrap, and their quotients round towards zero. The 16-bit floats are computed in float32
/// and rounded to nearest even after each function. A cast from a float to an integer drops the
/// fraction and saturates.
enum class Function : uint8_t {
#define NNTRAINER_ROW(id, ...) id,
  NNTRAINER_FUNCTIONS(NNTRAINER_ROW)
#undef NNTRAINER_ROW
};

/// The one type of the operands, other than the condition of `where`.
enum class Takes : uint8_t { kFloats, kNumbers, kBooleans, kAnything };
enum class Gives : uint8_t { kSame, kBool, kAsked };

struct FunctionTraits {
  std::string_view name;
  int arity;
  Takes takes;
  Gives gives;
  int cost;  // of one element, roughly, in additions
};

inline constexpr std::array kFunctionTraits = {
#define NNTRAINER_ROW(id, name, arity, takes, gives, cost, ...) \
  FunctionTraits{name, arity, Takes::takes, Gives::gives, cost},
    NNTRAINER_FUNCTIONS(NNTRAINER_ROW)
#undef NNTRAINER_ROW
};

inline constexpr size_t kFunctionCount = kFunctionTraits.size();

constexpr const FunctionTraits& traits(Function function) {
  return kFunctionTraits[static_cast<size_t>(function)];
}

constexpr std::string_view function_name(Function function) { return traits(function).name; }

}  // namespace nntrainer::kernels
