#include "ops/attention.h"

#include <cmath>

#include "graph/leaf.h"
#include "layers/layer.h"
#include "layers/steps.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/guard.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace nntrainer {
namespace {

/// A constant matrix whose elements are worked out in double precision.
Value table(Graph& graph, int64_t rows, int64_t columns,
            const std::function<double(int64_t row, int64_t column)>& element) {
  // It is filled while the model is being checked, so an absurd size must not get that far.
  constexpr int64_t kMostElements = int64_t{1} << 25;
  if (Shape{rows, columns}.count() > kMostElements) {
    throw invalid("needs a table of ", rows, " by ", columns, " positions; the limit is ",
                  kMostElements, " in all");
  }
  const Tensor tensor = Tensor::uninitialized({rows, columns});
  float* data = tensor.data();
  for (int64_t i = 0; i < rows * columns; ++i)
    data[i] = static_cast<float>(element(i / columns, i % columns));
  return constant(graph, tensor);
}

Values dot_product_attention(Scope& scope) {
  const Value query = scope.input(0);
  const Value value = scope.input(1);
  const Value key = scope.inputs().back();
  const bool causal = scope.flag("causal_mask");
  if (causal && query.dim(2) != key.dim(2)) {
    throw scope.error("causal_mask", "needs as many queries as keys, but got ", query.dim(2),
                      " and ", key.dim(2));
  }
  const Value mask = scope.steps().key_mask(key);
  const auto width = static_cast<double>(query.dim(-1).value());
  return {attention(query, key, value,
                    {1, scope.flag("scaled_dot_product") ? 1 / std::sqrt(width) : 1, causal},
                    mask ? reshape(mask, {mask.dim(0), 1, 1, 1, key.dim(2)}) : mask)};
}

void check_mol_inputs(const Scope& scope) {
  const Value value = scope.input(1);
  const Dim& batch = value.dim(0);
  const std::vector<std::pair<std::string_view, Dims>> expected = {
      {"query", {batch, 1, 1, value.dim(3)}},
      {"value", {batch, 1, value.dim(2), value.dim(3)}},
      {"state", {batch, 1, 1, scope.integer("mol_k")}},
      {"valid length", {batch, 1, 1, 1}}};
  for (size_t k = 0; k < scope.inputs().size(); ++k) {
    const auto& [role, dims] = expected[k];
    if (scope.inputs()[k].dims() != dims)
      throw invalid("the ", role, " is ", scope.inputs()[k].dims(), ", but must be ", dims);
  }
}

Values mol_attention(Scope& scope) {
  check_mol_inputs(scope);
  const Value query = scope.input(0);
  const Value value = scope.input(1);
  const int64_t units = scope.integer("unit");
  const int64_t mixtures = scope.integer("mol_k");
  const Value hidden_weight =
      scope.parameter({"fc.weight", Role::kWeight, {query.dim(-1).value(), units}, {1, 0}});
  const Value hidden_bias = scope.parameter({"fc.bias", Role::kBias, {units}});
  const Value projection =
      scope.parameter({"proj.weight", Role::kWeight, {units, 3 * mixtures}, {1, 0}});

  const Value p = linear(tanh(linear(query, hidden_weight, hidden_bias)), projection);
  const Value center = scope.input(2) + exp(slice(p, -1, 0, mixtures));
  const Value spread = exp(slice(p, -1, mixtures, mixtures)) + 1e-8;
  const Value share = softmax(slice(p, -1, 2 * mixtures, mixtures));
  const Value row = table(scope.graph(), value.dim(2).value(), 1,
                          [](int64_t index, int64_t) { return static_cast<double>(index + 1); });
  const auto mass_below = [&](Value edge) { return sigmoid((edge - center) / spread); };
  Value weights = sum(share * (mass_below(row + 0.5) - mass_below(row - 0.5)), {-1});
  if (scope.inputs().size() > 3)
    weights = where(less(scope.input(3), row), scalar_like(weights, 0), weights);

  Values outputs = {matmul(weights, value, true)};
  if (scope.outputs_read() > 1) outputs.push_back(center);
  return outputs;
}

Values positional_encoding(Scope& scope) {
  const Value x = scope.input();
  const int64_t most = scope.integer("max_timestep");
  const int64_t steps = x.dim(2).is_constant() ? x.dim(2).value() : most;
  const int64_t width = x.dim(3).value();
  if (steps > most)
    throw scope.error("max_timestep", "is less than the input's ", steps, " rows; raise it");
  const Value waves = table(scope.graph(), steps, width, [&](int64_t row, int64_t column) {
    const double exponent = static_cast<double>(column - column % 2) / width;
    const double angle = static_cast<double>(row) / std::pow(10000, exponent);
    return column % 2 == 0 ? std::sin(angle) : std::cos(angle);
  });
  if (x.dim(2).is_constant()) return {x + waves};
  scope.steps();  // a row's position does not depend on the padding behind it
  const Value rows = iota(scope.graph(), x.dim(2));
  const Value fits = less(rows, scalar_like(rows, most));
  return {x +
          gather(waves, guarded(rows, fits, "a sample is longer than max_timestep; raise it"), 0)};
}

}  // namespace

std::vector<LayerType> attention_layers() {
  return {
      {"attention",
       "Dot-product attention. Reads query, value and optionally a key, which defaults to the "
       "value.",
       {{"scaled_dot_product", Kind::kFlag, "false", "divides scores by the root of the width"},
        {"causal_mask", Kind::kFlag, "false", "hides later rows from each query"}},
       dot_product_attention,
       2,
       3},
      {"mol_attention",
       "Attention by a mixture of logistics that moves forward. Reads query, value, state and "
       "optionally the valid length; output 1 is the new state.",
       Keys{{"unit", Kind::kCount, kRequired, "the width of the hidden layer"},
            {"mol_k", Kind::kCount, kRequired, "the number of logistics"},
            {"disable_bias", Kind::kFlag, "false", "has no effect: this layer always has a bias"}} +
           weight_keys(),
       mol_attention, 3, 4},
      {"positional_encoding",
       "Adds sines and cosines of each row's position.",
       {{"max_timestep", Kind::kCount, kRequired, "at least the input's number of rows"}},
       positional_encoding},
  };
}

}  // namespace nntrainer
