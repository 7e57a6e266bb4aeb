#include "layers/layer.h"
#include "ops/gather.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

Values embedding(Scope& scope) {
  const Value x = scope.input();
  const Value rows = flatten_samples(x);
  if (rows.dim(3) != x.dim(-1))
    throw invalid("embedding got the shape ", x.dims(), "; give it one row of indices, 1:1:T");
  const Value table = scope.parameter(
      {"weight", Role::kWeight, {scope.integer("in_dim"), scope.integer("out_dim")}});
  return {gather(table, reshape(rows, {x.dim(0), 1, x.dim(-1)}), 0)};
}

Values gather_along(Scope& scope) {
  return {gather_elements(scope.input(0), scope.input(1), scope.axis())};
}

Values weight(Scope& scope) {
  const auto shape = scope.shape("dim");
  if (shape[0] != 1)
    throw scope.error("dim", "has a batch size; give C:H:W, which all samples share");
  const Value tensor =
      scope.parameter({scope.text("weight_name"), Role::kWeight, {shape[1], shape[2], shape[3]}});
  return {broadcast_to(tensor, {Dim::symbol(kBatchSymbol), shape[1], shape[2], shape[3]})};
}

}  // namespace

std::vector<LayerType> lookup_layers() {
  return {
      {"embedding", "Turns 1:1:T indices, counted from 0, into 1:T:out_dim rows of a table.",
       Keys{{"in_dim", Kind::kCount, kRequired, "the number of rows"},
            {"out_dim", Kind::kCount, kRequired, "the width of a row"}} +
           weight_keys(),
       embedding},
      {"gather",
       "Picks elements of the first input along an axis, at the indices in the second, whose axes "
       "of size 1 repeat.",
       {{"axis", Kind::kCount, kRequired, "1, 2 or 3"},
        {"print", Kind::kFlag, "false", "has no effect"}},
       gather_along,
       2,
       2},
      {"weight", "Gives each sample the same trainable tensor. It needs no input.",
       Keys{{"dim", Kind::kShape, kRequired, "C:H:W of the tensor"},
            {"weight_name", Kind::kText, kRequired,
             "its name in a .safetensors file, after the layer's"},
            {"tensor_dtype", Kind::kChoice, "fp32", "its type", "fp32"}} +
           weight_keys(),
       weight, 0, 0},
  };
}

}  // namespace nntrainer
