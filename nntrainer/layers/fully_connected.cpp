#include "layers/layer.h"
#include "ops/matmul.h"

namespace nntrainer {
namespace {

Values fully_connected(Scope& scope) {
  const Value x = scope.input();
  const int64_t units = scope.integer("unit");
  const Value weight = scope.parameter({.name = "weight",
                                        .role = Role::kWeight,
                                        .shape = {x.dim(-1).value(), units},
                                        .torch_axes = {1, 0}});
  return {linear(x, weight, scope.bias(units))};
}

}  // namespace

std::vector<LayerType> fully_connected_layers() {
  return {{"fully_connected", "Multiplies the last axis by a matrix and adds a bias.",
           Keys{{"unit", Kind::kCount, kRequired, "the width of the output"}} + weight_keys(),
           fully_connected}};
}

}  // namespace nntrainer
