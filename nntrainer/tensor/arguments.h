#pragma once

#include <initializer_list>
#include <vector>

#include "tensor/scalar.h"
#include "tensor/tensor_dim.h"

// Parameter types of Tensor's methods.
namespace nntrainer {

class Tensor;

/// A tensor or a number, for the length of one call.
struct TensorOrScalar {
  TensorOrScalar(const Tensor& operand) : tensor(&operand) {}
  TensorOrScalar(Scalar operand) : number(operand) {}
  template <typename T>
    requires std::is_arithmetic_v<T>
  TensorOrScalar(T operand) : number(operand) {}

  const Tensor* tensor = nullptr;
  Scalar number = 0;
};

/// How the shapes of two operands may differ.
struct Broadcasting {
  enum class Rule { kNumPy, kNone, kAtAxis };

  /// The default. The last axes line up, and either operand repeats along an axis that it lacks or
  /// has as 1.
  static Broadcasting numpy() { return {}; }
  static Broadcasting none() { return {Rule::kNone}; }
  /// The second operand's first axis lines up with `axis` of the first, and only the second
  /// repeats.
  static Broadcasting at_axis(int axis) { return {Rule::kAtAxis, axis}; }

  Rule rule = Rule::kNumPy;
  int axis = 0;
};

/// One axis, or several in braces or a vector.
struct AxisList {
  AxisList(std::initializer_list<AnyInteger> list) {
    for (const AnyInteger axis : list) axes.push_back(axis.value);
  }
  template <typename T>
    requires std::is_convertible_v<T, AnyInteger>
  AxisList(T axis) : AxisList({AnyInteger(axis)}) {}
  template <typename T>
  AxisList(const std::vector<T>& list) {
    for (const T axis : list) axes.push_back(axis);
  }

  Axes axes;
};

}  // namespace nntrainer
