#include "ops/elementwise/elementwise_op.h"

#include <algorithm>
#include <array>
#include <numbers>

#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "tensor/evaluate.h"

namespace nntrainer {
namespace {

using kernels::Function;

/// 0 where a < b, half of `dy` where they are equal, and `dy` elsewhere.
Value unless_less(Value a, Value b, Value dy) {
  return where(less(a, b), scalar_like(dy, 0), where(equal(a, b), dy / 2, dy));
}

/// Gradients at the shape of the result, before they are summed over broadcast axes.
Values derivative(Function function, const Backward& backward) {
  const Values& operands = backward.node.inputs;
  const Value none;
  const Value a = operands[0];
  const Value b = operands.size() > 1 ? operands[1] : none;
  const Value c = operands.size() > 2 ? operands[2] : none;
  const Value y = backward.y();
  const Value dy = backward.dy();
  const Value zero = scalar_like(dy, 0);
  switch (function) {
#define NNTRAINER_ROW(id, name, arity, takes, gives, cost, onnx, ...)                     \
  case Function::id:                                                                      \
    static_assert(sizeof(std::array{none, __VA_ARGS__}) == ((arity) + 1) * sizeof(Value), \
                  name " needs a gradient, or none, for each operand");                   \
    return {__VA_ARGS__};
    NNTRAINER_FUNCTIONS(NNTRAINER_ROW)  // NOLINT(bugprone-branch-clone)
#undef NNTRAINER_ROW
  }
  return {};
}

}  // namespace

Elementwise::Elementwise(const kernels::Formula& formula) : formula_(formula) {
  for (const kernels::Formula::Term& term : formula.terms()) {
    name_ += cat(name_.empty() ? "" : "+", kernels::function_name(term.function));
  }
}

std::optional<Function> Elementwise::function() const {
  if (formula_.terms().size() > 1) return std::nullopt;
  return formula_.terms().front().function;
}

std::string Elementwise::attributes() const {
  std::string text;
  int value = formula_.inputs();
  for (const kernels::Formula::Term& term : formula_.terms()) {
    text += cat(static_cast<int>(term.function), formula_.dtype(value++), "(",
                join(term.operands, " "), ")");
  }
  return text;
}

std::vector<Type> Elementwise::infer(std::span<const Type> inputs) const {
  Dims dims;
  for (const Type& input : inputs) dims = broadcast_dims(name(), dims, input.dims);
  return {{formula_.result_dtype(), dims}};
}

Values Elementwise::gradient(const Backward& backward) const {
  ensure(function().has_value(), "elementwise ops are fused after differentiation");
  Values parts = derivative(*function(), backward);
  for (int k = 0; k < static_cast<int>(parts.size()); ++k) {
    if (parts[k] && backward.wanted[k]) parts[k] = sum_to(parts[k], backward.x(k).dims());
  }
  return parts;
}

Kernel Elementwise::prepare(const Signature& signature) const {
  const auto run = [formula = formula_](const Call& call) {
    std::array<kernels::ElementView, kernels::Formula::kMaxInputs> inputs;
    std::transform(call.inputs.begin(), call.inputs.end(), inputs.begin(), element_view);
    kernels::evaluate(formula, std::span(inputs).first(call.inputs.size()),
                      element_view(call.outputs[0]), &call.workspace.pool);
  };
  return {run, {}, signature.out().count() * formula_.cost()};
}

// With equal sizes in bytes, equal element sizes also rule out broadcasting.
bool Elementwise::can_overwrite(int input, int /*output*/) const {
  return size_of(formula_.dtype(input)) == size_of(formula_.result_dtype());
}

}  // namespace nntrainer
