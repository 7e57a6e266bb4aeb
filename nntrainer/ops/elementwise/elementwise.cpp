#include "ops/elementwise.h"

#include <algorithm>

#include "graph/leaf.h"
#include "ops/elementwise/elementwise_op.h"
#include "ops/elementwise/elementwise_rules.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

using kernels::Formula;
using kernels::Function;

/// Transposes move behind elementwise ops, where they meet their inverses and cancel. That is how a
/// network of convolutions comes to run channels-last throughout.
Value behind_transposes(const Formula& formula, Values operands, const Dims& dims) {
  const auto leader = std::find_if(operands.begin(), operands.end(),
                                   [&](Value x) { return transpose_order(x) && x.dims() == dims; });
  if (leader == operands.end()) return emit<Elementwise>(operands, formula).output();
  const Axes order = *transpose_order(*leader);
  for (Value& x : operands) {
    if (x.rank() > 0) x = transpose(with_rank(x, order.rank()), inverse_permutation(order));
  }
  Value result = simplify_elementwise(formula, operands);
  if (!result) result = emit<Elementwise>(operands, formula).output();
  return result.rank() == 0 ? result : transpose(result, order);
}

}  // namespace

Value elementwise(Function function, Values operands, DType cast_to) {
  std::vector<DType> dtypes;
  Dims dims;
  for (const Value x : operands) {
    dtypes.push_back(x.dtype());
    dims = broadcast_dims(kernels::function_name(function), dims, x.dims());
  }
  const Formula formula(function, dtypes, cast_to);
  if (!operands.front().graph().simplifies()) return emit<Elementwise>(operands, formula).output();

  // The kernel broadcasts by itself, so broadcasts move behind it too, and mostly vanish there.
  Dims needed;
  for (Value& x : operands) {
    while (is_broadcast(x)) x = x.node().inputs[0];
    needed = broadcast_dims(kernels::function_name(function), needed, x.dims());
  }
  const Value simpler = simplify_elementwise(formula, operands);
  return broadcast_to(simpler ? simpler : behind_transposes(formula, operands, needed), dims);
}

Value elementwise(Function function, Value x) { return elementwise(function, Values{x}); }
Value elementwise(Function function, Value a, Value b) { return elementwise(function, {a, b}); }

Value scalar(Graph& graph, Scalar number, DType dtype) {
  return constant(graph, Tensor::full({}, number, dtype));
}

std::optional<double> scalar_of(Value x) {
  const Tensor* tensor = constant_of(x);
  if (tensor == nullptr || tensor->count() != 1) return std::nullopt;
  return (*tensor)({});
}

Value cast(Value x, DType dtype) {
  return x.dtype() == dtype ? x : elementwise(Function::kCast, {x}, dtype);
}

Value clamp(Value x, double low, double high) {
  return elementwise(Function::kClamp, {x, scalar_like(x, low), scalar_like(x, high)});
}

Value where(Value condition, Value if_true, Value if_false) {
  return elementwise(Function::kWhere, {condition, if_true, if_false});
}

std::optional<Function> elementwise_function(const Op& op) {
  const auto* elementwise = op.as<Elementwise>();
  return elementwise != nullptr ? elementwise->function() : std::nullopt;
}

bool applies(Value y, Function function) { return elementwise_function(*y.node().op) == function; }

bool is_elementwise(const Op& op) { return op.as<Elementwise>() != nullptr; }

}  // namespace nntrainer
