#include "layers/activation.h"

#include <array>
#include <cmath>
#include <numbers>

#include "layers/layer.h"
#include "ops/elementwise.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace nntrainer {
namespace {

Value negative(Value x) { return less(x, scalar_like(x, 0)); }

// The exponential sees only the negative part: an overflow in the branch that is not taken would
// still turn the gradient into NaN.
Value elu(Value x, double alpha) {
  return where(negative(x), alpha * (exp(where(negative(x), x, scalar_like(x, 0))) - 1), x);
}

Value hard_sigmoid(Value x) { return clamp(x + 3, 0, 6) / 6; }

Value tanh_gelu(Value x) {
  return 0.5 * x * (1 + tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

Value softmax_of_several(Value x) {
  if (x.dim(-1) != 1) return softmax(x);
  throw invalid("softmax works along the width, which is 1 in ", x.dims(),
                ", so it would always give 1; use sigmoid for one output, or flatten first");
}

struct Activation {
  std::string_view name;
  Value (*apply)(Value);
};

constexpr auto kActivations = std::to_array<Activation>({
    {"none", [](Value x) { return x; }},
    {"relu", relu},
    {"relu6", [](Value x) { return clamp(x, 0, 6); }},
    {"leaky_relu", [](Value x) { return where(negative(x), 0.01 * x, x); }},
    {"sigmoid", sigmoid},
    {"hard_sigmoid", hard_sigmoid},
    {"tanh", tanh},
    {"softmax", softmax_of_several},
    {"swish", [](Value x) { return x * sigmoid(x); }},
    {"hard_swish", [](Value x) { return x * hard_sigmoid(x); }},
    {"gelu", gelu},
    {"tanh_gelu", tanh_gelu},
    {"sigmoid_gelu", [](Value x) { return x * sigmoid(1.702 * x); }},
    {"elu", [](Value x) { return elu(x, 1); }},
    {"selu", [](Value x) { return 1.05070098 * elu(x, 1.67326324); }},
    {"softplus", softplus},
    {"mish", [](Value x) { return x * tanh(softplus(x)); }},
});

}  // namespace

std::string_view activation_names() {
  static const std::string names = [] {
    std::string text;
    for (const Activation& activation : kActivations)
      text += cat(text.empty() ? "" : " ", activation.name);
    return text;
  }();
  return names;
}

Value activate(std::string_view name, Value x) {
  for (const Activation& activation : kActivations) {
    if (activation.name == name) return activation.apply(x);
  }
  throw invalid("unknown activation ", name, "; use one of ", activation_names());
}

Value logits_of(std::string_view activation, Value y) {
  const Node& node = y.node();
  const bool by_rows = activation == "softmax";
  ensure(by_rows || activation == "sigmoid", "only softmax and sigmoid have logits");
  if (by_rows ? is_softmax(y) : applies(y, kernels::Function::kSigmoid)) return node.inputs[0];
  const std::optional<Axes> order = transpose_order(y);
  if (!order && !is_reshape(y)) return {};
  if (node.inputs[0].rank() == 0 || y.rank() == 0) return {};
  const bool keeps_rows =
      order ? (*order)[-1] == y.rank() - 1 : node.inputs[0].dim(-1) == y.dim(-1);
  const Value x = keeps_rows || !by_rows ? logits_of(activation, node.inputs[0]) : Value();
  if (!x) return {};
  return order ? transpose(x, *order) : reshape(x, y.dims());
}

std::vector<LayerType> activation_layers() {
  // The key that every layer has does the work; here it is required.
  return {{"activation",
           "Applies an activation.",
           {{"activation", Kind::kChoice, kRequired, "the function", activation_names()}},
           [](Scope& scope) { return scope.inputs(); }}};
}

}  // namespace nntrainer
