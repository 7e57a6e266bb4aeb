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
  size_t most_outputs = 1;
};

using Operators = std::vector<Operator>;

// Each is defined in the file of its name.
Operators attention_operators();
Operators einsum_operators();
Operators elementwise_operators();
Operators image_operators();
Operators matrix_operators();
Operators quantized_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators resize_operators();
Operators signal_operators();
Operators shape_operators();

/// The node's result, if it is shape arithmetic on known operands.
std::optional<Known> fold(Site& site);

/// Of a window, its padding or a resized axis; far above any real one.
inline constexpr int64_t kLargestExtent = 65536;

/// The axes that an operand or the attribute `axes` lists, by default all.
std::vector<int> listed_axes(const Site& site, int index);
/// A vector, so that it broadcasts along that axis of a tensor of that rank.
Value as_column(Value vector, int axis, int rank);
/// `first + i * step`, for i below `count`, as i64.
Value positions(Graph& graph, const Dim& first, const Dim& count, int64_t step = 1);
/// 0, 1 and so on along `axis`, as i64 that broadcasts against `x`.
Value positions_along(Value x, int axis);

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
