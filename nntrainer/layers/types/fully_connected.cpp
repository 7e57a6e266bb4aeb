#include "layers/layer.h"
#include "layers/lora.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"

namespace nntrainer {
namespace {

Values fully_connected(Scope& scope) {
  const Value x = scope.input();
  const int64_t units = scope.integer("unit");
  const bool adapts = scope.has("lora_rank");
  if (scope.has("lora_alpha") && !adapts) throw scope.error("lora_alpha", "needs lora_rank");
  const bool trains = scope.trainable() && !adapts;
  const Value weight =
      scope.parameter({"weight", Role::kWeight, {x.dim(-1).value(), units}, {1, 0}}, trains);
  const Value bias = scope.flag("disable_bias")
                         ? Value()
                         : scope.parameter({"bias", Role::kBias, {units}}, trains);
  const Value y = linear(x, weight, bias);
  if (!adapts) return {y};
  // As in NNTrainer, it is the first matrix that starts at zero.
  return {y + low_rank_term(scope, x, units, {"", "zeros", "lecun_normal", scope.trainable()})};
}

}  // namespace

std::vector<LayerType> fully_connected_layers() {
  const Keys keys = {
      {"unit", Kind::kCount, kRequired, "the width of the output"},
      {"lora_rank", Kind::kCount, kOptional,
       "freezes the weight and bias and trains an adapter of this rank"},
      {"lora_alpha", Kind::kPositive, kOptional, "scales the adapter by this / lora_rank"},
  };
  return {{"fully_connected", "Multiplies the last axis by a matrix and adds a bias.",
           keys + weight_keys(), fully_connected}};
}

}  // namespace nntrainer
