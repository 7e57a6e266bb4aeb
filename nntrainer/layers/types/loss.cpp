#include <algorithm>

#include "graph/leaf.h"
#include "layers/activation.h"
#include "layers/layer.h"
#include "layers/steps.h"
#include "ops/elementwise.h"
#include "ops/guard.h"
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

/// A label of NaN is padding, or is not to be scored.
Value number_or_zero(Value label) {
  return where(equal(label, label), label, scalar_like(label, 0));
}

Value per_batch(Value x) { return sum_all(x) / dim_value(x.graph(), x.dim(0)); }

/// Each sample's mean, without its padding.
Value sample_means(Scope& scope, Value terms) {
  const Value count = scope.steps().elements(terms);
  if (!count) return mean(flatten_samples(terms), {3});
  return sum(flatten_samples(scope.steps().fill(terms, 0)), {3}) / count;
}

Value average(Scope& scope, Value terms) {
  return scope.steps().pads(terms) ? per_batch(sample_means(scope, terms)) : mean_all(terms);
}

void add_mean_loss(Scope& scope, Value terms) {
  scope.add_loss(average(scope, terms));
  if (scope.label_is_input()) scope.add_score(sample_means(scope, terms));
}

/// A batch whose labels all weigh nothing has no loss.
Value weighted_mean(Value terms, Value weights) {
  const Value total = sum_all(weights);
  return sum_all(terms) / where(equal(total, scalar_like(total, 0)), scalar_like(total, 1), total);
}

/// Of errors in a `unit` of the labels, which is absent for their own.
using Penalty = Value (*)(const Scope& scope, Value error, Value unit);

Value squared(const Scope& /*scope*/, Value error, Value /*unit*/) { return error * error; }

Value absolute(const Scope& /*scope*/, Value error, Value /*unit*/) { return abs(error); }

Value huber(const Scope& scope, Value error, Value unit) {
  Value delta = scalar_like(error, scope.settings().real("huber_delta"));
  if (unit) delta = delta / unit;
  const Value size = abs(error);
  const Value loss = where(less(size, delta), 0.5 * (error * error), delta * (size - 0.5 * delta));
  // A unit far above the delta would leave hardly any slope.
  return unit ? loss / minimum(delta, scalar_like(delta, 1)) : loss;
}

Values regress(Scope& scope, Penalty penalty) {
  const Value x = scope.input();
  Value label = scope.label(x.dims(), logits_of("sigmoid", x) ? Target::kLevels : Target::kValues);
  if (scope.steps().pads(x)) label = number_or_zero(label);
  const Measurement* measured = scope.label_measurement();
  if (measured == nullptr) {
    add_mean_loss(scope, penalty(scope, x - label, {}));
    return {x};
  }
  // The gradient is that of the scaled labels. The loss and the output are in the labels' units.
  const Value offset = row(x, measured->offset);
  const Value scale = row(x, measured->scale);
  const Value error = x - (label - offset) / scale;
  const Value scaled = average(scope, penalty(scope, error, scale));
  const Value reported = average(scope, penalty(scope, error * scale, {}));
  scope.add_loss(stop_gradient(reported) + (scaled - stop_gradient(scaled)));
  return {x * scale + offset};
}

LayerType regression(const char* name, const char* help, Penalty penalty) {
  return {name, help, {}, [=](Scope& scope) { return regress(scope, penalty); }};
}

/// A backbone or an earlier layer may have applied the activation already.
Value logits(const Scope& scope, std::string_view activation) {
  const Value x = logits_of(activation, scope.input());
  return x ? x : scope.input();
}

Values cross_sigmoid(Scope& scope) {
  const Value x = logits(scope, "sigmoid");
  Value given = scope.label(x.dims(), Target::kChances);
  if (scope.label_is_input()) {
    given = guarded(given, logical_not(less(scalar_like(x, 0.5), abs(given - 0.5))),
                    "under label = input, cross-entropy takes samples from 0 to 1; use loss = mse");
  }
  const Value scored = cast(equal(given, given), DType::kF32);
  const double smoothing = scope.settings().real("label_smoothing");
  const Value hard = number_or_zero(given);
  const Value y = smoothing > 0 ? hard * (1 - smoothing) + smoothing / 2 : hard;
  // One output chooses between two classes. Several are a yes or no each.
  const bool chooses = x.dim(-1) == 1;
  const std::vector<double> weights =
      scope.class_weights(chooses                   ? 2
                          : x.dim(-1).is_constant() ? x.dim(-1).value()
                                                    : 0,
                          chooses);
  if (weights.empty()) {
    add_mean_loss(scope, (softplus(x) - x * y) * scored);
    return {sigmoid(x)};
  }
  const Value of_yes = chooses ? scalar_like(x, weights[1]) : row(x, weights);
  const double of_no = chooses ? weights[0] : 1;
  const Value terms = (of_yes * y * softplus(-x) + of_no * (1 - y) * softplus(x)) * scored;
  scope.add_loss(chooses ? weighted_mean(terms, (of_yes * hard + of_no * (1 - hard)) * scored)
                         : average(scope, terms));
  return {sigmoid(x)};
}

/// A label of zeros is not scored, and padding has such labels.
Values cross_softmax(Scope& scope) {
  const Value x = logits(scope, "softmax");
  const Value label = scope.steps().fill(scope.label(x.dims(), Target::kDistribution), 0);
  if (scope.steps().lengths(x.dim(-1)))
    throw invalid("the softmax would run along the steps; permute the classes to the last axis");
  const double smoothing = scope.settings().real("label_smoothing");
  const Value y = smoothing > 0 ? label * (1 - smoothing) + mean(label, {-1}) * smoothing : label;
  const std::vector<double> weights =
      scope.class_weights(x.dim(-1).is_constant() ? x.dim(-1).value() : 0, true);
  scope.add_loss(weights.empty() ? -sum_all(y * log_softmax(x)) / dim_value(x.graph(), x.dim(0))
                                 : -weighted_mean(y * row(x, weights) * log_softmax(x),
                                                  label * row(x, weights)));
  return {activate("softmax", x)};
}

Values kld(Scope& scope) {
  constexpr double kTiny = 1e-20;  // makes 0 log 0 count as 0
  const Value x = scope.input();
  const Value y = scope.label(x.dims(), Target::kDistribution);
  scope.add_loss(per_batch(y * (log(y + kTiny) - log(x + kTiny))));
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
      regression("mse", "Mean squared error.", squared),
      regression("mae", "Mean absolute error.", absolute),
      regression("huber",
                 "Half the squared error up to the model's huber_delta, and linear beyond.", huber),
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
