#include "kernels/elementwise.h"

#include <array>
#include <cmath>
#include <numbers>

namespace nntrainer::kernels {
namespace {

float read(const Operand& x, int64_t i) {
  if (x.dtype == DType::kBool) return static_cast<const bool*>(x.data)[i * x.step] ? 1 : 0;
  return static_cast<const float*>(x.data)[i * x.step];
}

float normal_cdf(float x) { return std::erfc(-x / std::numbers::sqrt2_v<float>) / 2; }

float evaluate(Function function, float a, float b, float c) {
  switch (function) {
    case Function::kCast:
      return a;
    case Function::kNegate:
      return -a;
    case Function::kAbs:
      return std::abs(a);
    case Function::kSqrt:
      return std::sqrt(a);
    case Function::kExp:
      return std::exp(a);
    case Function::kLog:
      return std::log(a);
    case Function::kSin:
      return std::sin(a);
    case Function::kCos:
      return std::cos(a);
    case Function::kTan:
      return std::tan(a);
    case Function::kTanh:
      return std::tanh(a);
    case Function::kSigmoid:
      return 1 / (1 + std::exp(-a));
    case Function::kSoftplus:
      return (a < 0 ? 0 : a) + std::log1p(std::exp(-std::abs(a)));
    case Function::kErf:
      return std::erf(a);
    case Function::kRelu:
      return a < 0 ? 0 : a;
    case Function::kGelu:
      return a * normal_cdf(a);
    case Function::kGeluSlope:
      return normal_cdf(a) + a * std::exp(-a * a / 2) / std::sqrt(2 * std::numbers::pi_v<float>);
    case Function::kAdd:
      return a + b;
    case Function::kSubtract:
      return a - b;
    case Function::kMultiply:
      return a * b;
    case Function::kDivide:
      return a / b;
    case Function::kPow:
      return std::pow(a, b);
    case Function::kLess:
      return a < b ? 1 : 0;
    case Function::kLessEqual:
      return a <= b ? 1 : 0;
    case Function::kEqual:
      return a == b ? 1 : 0;
    case Function::kWhere:
      return a != 0 ? b : c;
    case Function::kClamp:
      return a < b ? b : (a > c ? c : a);
  }
  return a;
}

}  // namespace

void apply(Function function, const Operand* operands, int arity, void* out, DType out_dtype,
           int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    std::array<float, 3> x{};
    for (int k = 0; k < arity; ++k) x[k] = read(operands[k], i);
    const float y = evaluate(function, x[0], x[1], x[2]);
    if (out_dtype == DType::kBool) {
      static_cast<bool*>(out)[i] = y != 0;
    } else {
      static_cast<float*>(out)[i] = y;
    }
  }
}

}  // namespace nntrainer::kernels
