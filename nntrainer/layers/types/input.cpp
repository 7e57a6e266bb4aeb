#include <cmath>

#include "layers/layer.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "ops/statistics.h"

namespace nntrainer {
namespace {

/// For a spread that is 0 only where what it divides is 0 too.
Value one_if_zero(Value spread) {
  return where(equal(spread, scalar_like(spread, 0)), scalar_like(spread, 1), spread);
}

/// NNTrainer's weights come without a range, and expect that of the batch.
Value normalize(Scope& scope, Value x) {
  if (const Measurement* range = scope.input_measurement())
    return (x - range->offset[0]) / range->scale[0];
  const auto [low, high] = min_max(x);
  return (x - low) / one_if_zero(high - low);
}

Value standardize(Scope& scope, Value x) {
  const Value rows = flatten_samples(x);
  if (!scope.has("standardization_scale")) {
    const double factor = std::sqrt(static_cast<double>(rows.dim(3).value()));
    scope.refuse_bin(cat("NNTrainer's standardization in [", scope.name(),
                         "] is too large by the factor ", static_cast<float>(factor),
                         ", and its weights expect that; set standardization_scale to that factor "
                         "for them or to 1 for ours, or use .safetensors"));
  }
  // The shift makes a constant sample exactly 0, which its rounded mean would not.
  const Value shifted = rows - slice(rows, 3, 0, 1);
  const Value centred = shifted - mean(shifted, {3});
  const Value deviation = sqrt(one_if_zero(mean(centred * centred, {3})));
  return reshape(centred / deviation * scope.real("standardization_scale"), x.dims());
}

Values input(Scope& scope) {
  Value x = scope.input();
  if (scope.flag("normalization")) x = normalize(scope, x);
  if (scope.flag("standardization")) return {standardize(scope, x)};
  if (scope.has("standardization_scale"))
    throw scope.error("standardization_scale", "needs standardization = true");
  return {x};
}

}  // namespace

std::vector<LayerType> input_layers() {
  return {
      {"input",
       "Takes samples into the model.",
       {{"normalization", Kind::kFlag, "false",
         "maps the range of the training samples to 0..1, or for weights that hold none, that of "
         "the batch"},
        {"standardization", Kind::kFlag, "false", "then gives each sample mean 0 and deviation 1"},
        {"standardization_scale", Kind::kPositive, "1",
         "the deviation instead; must be stated to use .bin files"}},
       input}};
}

}  // namespace nntrainer
