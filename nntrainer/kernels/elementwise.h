#pragma once

#include <cstdint>

#include "base/dtype.h"

namespace nntrainer::kernels {

/// A function of one element from each of up to three operands.
enum class Function : uint8_t {
  kCast,
  kNegate,
  kAbs,
  kSqrt,
  kExp,
  kLog,
  kSin,
  kCos,
  kTan,
  kTanh,
  kSigmoid,
  kSoftplus,
  kErf,
  kRelu,
  kGelu,
  kGeluSlope,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kPow,
  kLess,
  kLessEqual,
  kEqual,
  kWhere,
  kClamp,
};

struct Operand {
  const void* data;
  DType dtype;
  int64_t step;
};

void apply(Function function, const Operand* operands, int arity, void* out, DType out_dtype,
           int64_t count);

}  // namespace nntrainer::kernels
