#include "layers/layer.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"

namespace nntrainer {
namespace {

Parameter matrix(std::string name, int64_t inputs, int64_t outputs) {
  return {std::move(name), Role::kWeight, {inputs, outputs}, {1, 0}};
}

Value low_rank_term(Scope& scope, Value x, int64_t units) {
  const int64_t rank = scope.integer("lora_rank");
  Parameter down = matrix("lora_A.weight", x.dim(-1).value(), rank);
  Parameter up = matrix("lora_B.weight", rank, units);
  down.initializer = named_initializer("zeros", down.shape);
  up.initializer = named_initializer("lecun_normal", up.shape);
  const double scale =
      scope.has("lora_alpha") ? scope.real("lora_alpha") / static_cast<double>(rank) : 1;
  const Value narrow = linear(x, scope.parameter(std::move(down))) * scale;
  return linear(narrow, scope.parameter(std::move(up)));
}

Values fully_connected(Scope& scope) {
  const Value x = scope.input();
  const int64_t units = scope.integer("unit");
  const bool adapts = scope.has("lora_rank");
  if (scope.has("lora_alpha") && !adapts) throw scope.error("lora_alpha", "needs lora_rank");
  const bool trains = scope.trainable() && !adapts;
  const Value weight = scope.parameter(matrix("weight", x.dim(-1).value(), units), trains);
  const Value bias = scope.flag("disable_bias")
                         ? Value()
                         : scope.parameter({"bias", Role::kBias, {units}}, trains);
  const Value y = linear(x, weight, bias);
  return {adapts ? y + low_rank_term(scope, x, units) : y};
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
