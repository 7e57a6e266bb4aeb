#include <algorithm>

#include "graph/leaf.h"
#include "layers/activation.h"
#include "layers/layer.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace nntrainer {
namespace {

Value row(Value like, const std::vector<double>& numbers) {
  if (numbers.size() > 1 && like.dim(-1) != std::ssize(numbers)) {
    throw invalid("the weights hold the scales of ", numbers.size(), " labels, but the output is ",
                  like.dims());
  }
  const Tensor tensor = Tensor::uninitialized({std::ssize(numbers)});
  std::copy(numbers.begin(), numbers.end(), tensor.data());
  return constant(like.graph(), tensor);
}

Values mse(Scope& scope) {
  const Value x = scope.input();
  const Value label =
      scope.label(x.dims(), logits_of("sigmoid", x) ? Target::kLevels : Target::kValues);
  const Measurement* measured = scope.label_measurement();
  if (measured == nullptr) {
    scope.add_loss(mean_all((x - label) * (x - label)));
    return {x};
  }
  // The gradient is that of the scaled labels. The loss and the output are in the labels' units.
  const Value offset = row(x, measured->offset);
  const Value scale = row(x, measured->scale);
  const Value error = x - (label - offset) / scale;
  const Value scaled = mean_all(error * error);
  const Value reported = mean_all((error * scale) * (error * scale));
  scope.add_loss(stop_gradient(reported) + (scaled - stop_gradient(scaled)));
  return {x * scale + offset};
}

/// A backbone or an earlier layer may have applied the activation already.
Value logits(const Scope& scope, std::string_view activation) {
  const Value x = logits_of(activation, scope.input());
  return x ? x : scope.input();
}

Values cross_sigmoid(Scope& scope) {
  const Value x = logits(scope, "sigmoid");
  scope.add_loss(mean_all(softplus(x) - x * scope.label(x.dims(), Target::kChances)));
  return {sigmoid(x)};
}

Values cross_softmax(Scope& scope) {
  const Value x = logits(scope, "softmax");
  scope.add_loss(-sum_all(scope.label(x.dims(), Target::kDistribution) * log_softmax(x)) /
                 dim_value(scope.graph(), x.dim(0)));
  return {activate("softmax", x)};
}

Values kld(Scope& scope) {
  constexpr double kTiny = 1e-20;  // makes 0 log 0 count as 0
  const Value x = scope.input();
  const Value y = scope.label(x.dims(), Target::kDistribution);
  scope.add_loss(sum_all(y * (log(y + kTiny) - log(x + kTiny))) /
                 dim_value(scope.graph(), x.dim(0)));
  return {x};
}

Values constant_derivative(Scope& scope) {
  const Value x = scope.input();
  scope.label(x.dims());
  const Value total = sum_all(x);
  scope.add_loss(1 + (total - stop_gradient(total)));
  return {x};
}

}  // namespace

std::vector<LayerType> loss_layers() {
  return {
      {"mse", "Mean squared error.", {}, mse},
      {"cross_sigmoid",
       "Binary cross-entropy of logits; outputs their sigmoid.",
       {},
       cross_sigmoid},
      {"cross_softmax",
       "Cross-entropy of logits along the width; outputs their softmax.",
       {},
       cross_softmax},
      {"kld",
       "Kullback-Leibler divergence of probabilities from the label, averaged over the batch.",
       {},
       kld},
      {"constant_derivative",
       "A loss of 1 whose gradient is all ones; an aid for tests.",
       {},
       constant_derivative},
  };
}

}  // namespace nntrainer
