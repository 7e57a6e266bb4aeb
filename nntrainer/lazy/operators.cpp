// The operators and functions that write expressions.
#include "lazy/expression.h"
#include "tensor/evaluate.h"

namespace nntrainer {
namespace {

using kernels::Function;

Expression like(const Expression& x, Scalar number) {
  return Expression::full({}, number, x.dtype());
}

}  // namespace

Expression operator-(const Expression& x) { return {Function::kNegate, {x}}; }
Expression operator+(const Expression& a, const Expression& b) { return {Function::kAdd, {a, b}}; }
Expression operator-(const Expression& a, const Expression& b) {
  return {Function::kSubtract, {a, b}};
}
Expression operator*(const Expression& a, const Expression& b) {
  return {Function::kMultiply, {a, b}};
}
Expression operator/(const Expression& a, const Expression& b) {
  return {Function::kDivide, {a, b}};
}
Expression maximum(const Expression& a, const Expression& b) {
  return {Function::kMaximum, {a, b}};
}
Expression minimum(const Expression& a, const Expression& b) {
  return {Function::kMinimum, {a, b}};
}
Expression less(const Expression& a, const Expression& b) { return {Function::kLess, {a, b}}; }
Expression pow(const Expression& base, const Expression& exponent) {
  return {Function::kPow, {base, exponent}};
}

Expression operator+(const Expression& a, Scalar b) { return a + like(a, b); }
Expression operator-(const Expression& a, Scalar b) { return a - like(a, b); }
Expression operator*(const Expression& a, Scalar b) { return a * like(a, b); }
Expression operator/(const Expression& a, Scalar b) {
  check_divisor(b, a.dtype());
  return a / like(a, b);
}
Expression operator+(Scalar a, const Expression& b) { return like(b, a) + b; }
Expression operator-(Scalar a, const Expression& b) { return like(b, a) - b; }
Expression operator*(Scalar a, const Expression& b) { return like(b, a) * b; }
Expression operator/(Scalar a, const Expression& b) { return like(b, a) / b; }
Expression pow(const Expression& base, Scalar exponent) { return pow(base, like(base, exponent)); }

Expression cast(const Expression& x, DType dtype) {
  return x.dtype() == dtype ? x : Expression(Function::kCast, {x}, dtype);
}
Expression abs(const Expression& x) { return {Function::kAbs, {x}}; }
Expression sqrt(const Expression& x) { return {Function::kSqrt, {x}}; }
Expression exp(const Expression& x) { return {Function::kExp, {x}}; }
Expression log(const Expression& x) { return {Function::kLog, {x}}; }
Expression tanh(const Expression& x) { return {Function::kTanh, {x}}; }
Expression sigmoid(const Expression& x) { return {Function::kSigmoid, {x}}; }
Expression relu(const Expression& x) { return {Function::kRelu, {x}}; }
Expression gelu(const Expression& x) { return {Function::kGelu, {x}}; }
Expression where(const Expression& condition, const Expression& if_true,
                 const Expression& if_false) {
  return {Function::kWhere, {condition, if_true, if_false}};
}

}  // namespace nntrainer
