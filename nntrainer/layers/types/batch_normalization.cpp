#include "layers/layer.h"
#include "layers/steps.h"
#include "ops/batch_norm.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "ops/update.h"

namespace nntrainer {
namespace {

/// The same as `batch_norm_training`, with statistics of the real steps alone.
NormalizedBatch normalize_steps(const Steps& steps, Value x, Value weight, Value bias,
                                double epsilon) {
  const Value count = sum_all(steps.elements(slice(x, -1, 0, 1)));
  const auto average = [&](Value terms) {
    return reshape(sum(steps.fill(terms, 0), {0, 1, 2}), weight.dims()) / count;
  };
  const Value mean = average(x);
  const Value variance = average((x - mean) * (x - mean));
  return {(x - mean) / sqrt(variance + epsilon) * weight + bias, stop_gradient(mean),
          stop_gradient(variance)};
}

Values batch_normalization(Scope& scope) {
  const double momentum = scope.real("momentum");
  if (momentum == 0) throw scope.error("momentum", "is out of range; use a number between 0 and 1");
  const int axis = scope.has("axis") ? scope.axis("axis") : scope.input().dim(1) == 1 ? 3 : 1;
  const Value x = move_axis(scope.input(), axis, -1);
  const auto declare = [&](std::string name, Role role, std::string_view initializer) {
    const Shape shape = {x.dim(-1).value()};
    return scope.parameter({.name = std::move(name),
                            .role = role,
                            .shape = shape,
                            .initializer = named_initializer(scope.word(initializer), shape)});
  };
  const Value mean = declare("running_mean", Role::kStatistic, "moving_mean_initializer");
  const Value variance = declare("running_var", Role::kStatistic, "moving_variance_initializer");
  const Value weight = declare("weight", Role::kScale, "gamma_initializer");
  const Value bias = declare("bias", Role::kBias, "beta_initializer");
  const double epsilon = scope.real("epsilon");

  const Steps& steps = scope.steps();
  if (scope.trainable()) scope.use_batch_statistics(product(x.dims()) / x.dim(-1));
  if (!scope.training() || !scope.trainable()) {
    return {move_axis(batch_norm(x, mean, variance, weight, bias, epsilon), -1, axis)};
  }
  const NormalizedBatch batch = steps.pads(x) ? normalize_steps(steps, x, weight, bias, epsilon)
                                              : batch_norm_training(x, weight, bias, epsilon);
  scope.update(mean, moving_average(mean, batch.mean, momentum));
  scope.update(variance, moving_average(variance, batch.variance, momentum));
  return {move_axis(batch.y, -1, axis)};
}

}  // namespace

std::vector<LayerType> batch_normalization_layers() {
  return {
      {"batch_normalization",
       "Normalises by the batch's statistics in training, and by their moving averages in "
       "inference or when frozen.",
       {{"axis", Kind::kInteger, kOptional,
         "the axis that has the statistics; by default 1, or 3 if there is one channel"},
        {"epsilon", Kind::kPositive, "0.001", "added to the variance"},
        {"momentum", Kind::kFraction, "0.99", "the share of a moving average that a step keeps"},
        {"moving_mean_initializer", Kind::kChoice, "zeros", "how the moving mean starts",
         kInitializerNames},
        {"moving_variance_initializer", Kind::kChoice, "ones", "how the moving variance starts",
         kInitializerNames},
        {"gamma_initializer", Kind::kChoice, "ones", "how the scale starts", kInitializerNames},
        {"beta_initializer", Kind::kChoice, "zeros", "how the bias starts", kInitializerNames},
        {"weight_decay", Kind::kNonNegative, "0", "adds this times the scale to its gradient"},
        {"bias_decay", Kind::kNonNegative, "0", "the same for the bias"}},
       batch_normalization}};
}

}  // namespace nntrainer
