#pragma once

#include "import/onnx/operators/site.h"

namespace nntrainer::onnx {

struct Results {
  Results(Value value) : operands{value} {}
  Results(Known known) : operands{Operand(std::move(known))} {}
  Results(Operand operand) : operands{std::move(operand)} {}
  Results(const Values& values) : operands(values.begin(), values.end()) {}

  std::vector<Operand> operands;
};

/// How one ONNX operator is said in our ops.
struct Operator {
  std::string_view type;
  Results (*convert)(Site& site);
  /// Space separated. A node with any other is refused, since that may change its meaning.
  std::string_view attributes{};
};

using Operators = std::vector<Operator>;

// Each is defined in the file of its name.
Operators elementwise_operators();
Operators image_operators();
Operators matrix_operators();
Operators reduction_operators();
Operators shape_operators();

/// The node's result, if it is shape arithmetic on known operands.
std::optional<Known> fold(Site& site);

/// The positions `first + i * step`, for i below `count`, of one axis.
struct Stretch {
  int axis;
  Dim first;
  Dim count;
  int64_t step;
};

/// What a Slice node takes from a tensor of these extents.
std::vector<Stretch> stretches(const Site& site, const Dims& dims);

/// Gives `edit(x, axis)`, but applied before any transpose that made `x`, so that one can still
/// cancel. The edit must keep the rank.
Value edit_axis(Value x, int axis, const std::function<Value(Value, int)>& edit);

}  // namespace nntrainer::onnx
