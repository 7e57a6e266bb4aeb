#include "layers/layer.h"
#include "ops/random.h"

namespace nntrainer {
namespace {

// NNTrainer's threshold.
constexpr double kNegligibleRate = 0.001;

Values drop(Scope& scope) {
  const double rate = scope.real("dropout_rate");
  if (!scope.training() || rate <= kNegligibleRate) return scope.inputs();
  Values outputs;
  for (const Value x : scope.inputs()) {
    outputs.push_back(
        dropout(x, rate, scope.random_key(), cat(scope.name(), "(", outputs.size(), ")")));
  }
  return outputs;
}

}  // namespace

std::vector<LayerType> dropout_layers() {
  return {
      {"dropout",
       "In training, zeroes elements at random and scales up the rest. Output k is from input k.",
       {{"dropout_rate", Kind::kFraction, "0", "the share that is zeroed; 0.001 or less is none"}},
       drop,
       1,
       kAnyNumber}};
}

}  // namespace nntrainer
