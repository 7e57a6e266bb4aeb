#include "layers/layer.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace nntrainer {
namespace {

Values mse(Scope& scope) {
  const Value x = scope.input();
  const Value error = x - scope.label(x.dims());
  scope.add_loss(mean_all(error * error));
  return {x};
}

Values cross_sigmoid(Scope& scope) {
  const Value x = scope.input();
  scope.add_loss(mean_all(softplus(x) - x * scope.label(x.dims())));
  return {sigmoid(x)};
}

Values cross_softmax(Scope& scope) {
  const Value x = scope.input();
  scope.add_loss(-sum_all(scope.label(x.dims()) * log_softmax(x)) /
                 dim_value(scope.graph(), x.dim(0)));
  return {softmax(x)};
}

Values kld(Scope& scope) {
  constexpr double kTiny = 1e-20;  // makes 0 log 0 count as 0
  const Value x = scope.input();
  const Value y = scope.label(x.dims());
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
