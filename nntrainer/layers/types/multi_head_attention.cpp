#include <array>
#include <cmath>

#include "layers/layer.h"
#include "layers/steps.h"
#include "ops/attention.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/random.h"
#include "ops/reduce.h"
#include "ops/rotary.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

/// Where the query's, the key's and the value's projections lie when they are side by side.
using Columns = std::array<BinTensor::Range, 3>;

int64_t total(const Columns& columns) { return columns[2].first + columns[2].length; }
int64_t width(const Scope& scope, int input) { return scope.input(input).dim(-1).value(); }

Value part(Value packed, const BinTensor::Range& range) {
  return packed ? slice(packed, -1, range.first, range.length) : packed;
}

void check_inputs(const Scope& scope) {
  const Values& x = scope.inputs();
  if (x[0].dim(1) != 1 || x[1].dim(1) != 1 || x[2].dim(1) != 1 || x[1].dim(2) != x[2].dim(2)) {
    throw invalid("got the query ", x[0].dims(), ", the key ", x[1].dims(), " and the value ",
                  x[2].dims(),
                  "; each must have one channel, and the key as many rows as the value");
  }
}

int64_t key_heads(const Scope& scope) {
  if (!scope.has("num_key_value_heads")) return scope.integer("num_heads");
  if (scope.integer("num_heads") % scope.integer("num_key_value_heads") != 0)
    throw scope.error("num_key_value_heads", "does not divide num_heads; use a divisor");
  return scope.integer("num_key_value_heads");
}

/// How many heads of the queries share one of the keys.
int64_t group(const Scope& scope) { return scope.integer("num_heads") / key_heads(scope); }

Columns projected_columns(const Scope& scope) {
  const int64_t heads = scope.integer("num_heads");
  if (!scope.has("projected_key_dim") && width(scope, 0) % heads != 0) {
    throw scope.error("num_heads", "does not divide the query's width of ", width(scope, 0),
                      "; use a divisor, or set projected_key_dim");
  }
  const auto columns = [&](std::string_view key, int64_t fallback) {
    return scope.has(key) ? Shape{heads, scope.integer(key)}.count() : fallback;
  };
  const int64_t query = columns("projected_key_dim", width(scope, 0));
  const int64_t key = query / group(scope);
  return {{{0, query},
           {query, key},
           {query + key, columns("projected_value_dim", query) / group(scope)}}};
}

/// The three matrices in one, each starting as it would alone.
Value declare_packed_weight(Scope& scope, const Columns& columns) {
  const int64_t rows = width(scope, 0);
  const auto initialize = [=, name = scope.word("weight_initializer")](const Tensor& tensor,
                                                                       const Random& random) {
    for (const auto& [first, length] : columns) {
      const Tensor alone = Tensor::uninitialized({rows, length});
      named_initializer(name, alone.shape())(alone, random.fork(first));
      tensor.slice(1, first, length).assign(alone);
    }
  };
  return scope.parameter(
      {"in_proj_weight", Role::kWeight, {rows, total(columns)}, {1, 0}, {}, initialize});
}

struct Weights {
  Value packed;  // absent unless the inputs have one width, as in PyTorch
  std::array<Value, 3> projections;
  Value bias;  // always packed
  Value output;
  Value output_bias;
};

Weights declare_weights(Scope& scope, const Columns& columns) {
  constexpr std::array kNames = {"q_proj_weight", "k_proj_weight", "v_proj_weight"};
  const bool has_bias = !scope.flag("disable_bias");
  Weights weights;
  std::vector<BinTensor> layout;
  if (width(scope, 0) == width(scope, 1) && width(scope, 0) == width(scope, 2))
    weights.packed = declare_packed_weight(scope, columns);
  for (int k = 0; k < 3; ++k) {
    const Shape shape = {width(scope, k), columns[k].length};
    weights.projections[k] = weights.packed
                                 ? part(weights.packed, columns[k])
                                 : scope.parameter({kNames[k], Role::kWeight, shape, {1, 0}});
    layout.push_back(weights.packed ? BinTensor{"in_proj_weight", {columns[k]}}
                                    : BinTensor{kNames[k]});
    if (has_bias) layout.push_back({"in_proj_bias", {columns[k]}});
  }
  weights.bias = scope.bias(total(columns), "in_proj_bias");

  const int64_t outputs =
      scope.has("output_shape") ? scope.integer("output_shape") : width(scope, 0);
  weights.output = scope.parameter(
      {"out_proj.weight", Role::kWeight, {columns[2].length * group(scope), outputs}, {1, 0}});
  weights.output_bias = scope.bias(outputs, "out_proj.bias");
  layout.push_back({"out_proj.weight"});
  if (has_bias) layout.push_back({"out_proj.bias"});
  scope.set_bin_layout(layout);
  return weights;
}

/// The joined heads, and the attention weights if they were asked for.
Values attend(Scope& scope, const Weights& weights, const Columns& columns) {
  const int64_t heads = scope.integer("num_heads");
  const int64_t key_width = columns[0].length / heads;
  const int64_t window = scope.has("sliding_window") ? scope.integer("sliding_window") : 0;
  if (window > 0 && !scope.flag("causal"))
    throw scope.error("sliding_window", "needs causal = true");
  const AttentionOptions options{heads, 1 / std::sqrt(static_cast<double>(key_width)),
                                 scope.flag("causal"), key_heads(scope), window};
  const bool rotates = scope.has("rotary_base");
  Value mask = scope.steps().key_mask(scope.input(1));
  if (scope.inputs().size() > 3) mask = mask ? mask + scope.input(3) : scope.input(3);
  Values x;
  Values projected;
  for (int k = 0; k < 3; ++k) {
    const Value input = scope.input(k);
    x.push_back(reshape(input, {input.dim(0), input.dim(2), input.dim(3)}));
    projected.push_back(linear(x[k], weights.projections[k], part(weights.bias, columns[k])));
    if (!rotates || k == 2) continue;
    projected[k] = rotary(projected[k], iota(scope.graph(), input.dim(2)),
                          rotary_frequencies(key_width, scope.real("rotary_base")));
  }

  const double rate = scope.training() ? scope.real("dropout_rate") : 0;
  const std::string returned = scope.word("return_attention_weight");
  if (rate == 0 && returned == "none") {
    if (x[0] != x[1] || x[0] != x[2] || rotates || group(scope) > 1)
      return {attention(projected[0], projected[1], projected[2], options, mask)};
    return {packed_attention(linear(x[0], weights.packed, weights.bias), columns[0].length, options,
                             mask)};
  }
  const Value before = attention_weights(projected[0], projected[1], options, mask);
  const Value after = rate > 0 ? dropout(before, rate, scope.random_key(), scope.name()) : before;
  Values results = {apply_attention_weights(after, projected[2], options.key_heads)};
  if (returned != "none") {
    const Value chosen = returned == "before" ? before : after;
    results.push_back(scope.flag("average_attention_weight") ? mean(chosen, {1}) : chosen);
  }
  return results;
}

Values multi_head_attention(Scope& scope) {
  check_inputs(scope);
  const Columns columns = projected_columns(scope);
  const Weights weights = declare_weights(scope, columns);
  Values outputs = attend(scope, weights, columns);
  const Value y = linear(outputs[0], weights.output, weights.output_bias);
  outputs[0] = reshape(y, {y.dim(0), 1, y.dim(1), y.dim(2)});
  return outputs;
}

}  // namespace

std::vector<LayerType> multi_head_attention_layers() {
  const Keys keys = {
      {"num_heads", Kind::kCount, "1", "the number of heads"},
      {"num_key_value_heads", Kind::kCount, kOptional,
       "fewer heads for keys and values, each shared by consecutive heads; by default num_heads"},
      {"causal", Kind::kFlag, "false", "hides the keys after each query's own row"},
      {"sliding_window", Kind::kCount, kOptional,
       "a causal query sees only so many keys, its own included"},
      {"rotary_base", Kind::kPositive, kOptional,
       "turns queries and keys by their rows, with this base of the wavelengths, such as 10000"},
      {"projected_key_dim", Kind::kCount, kOptional,
       "one head's width for queries and keys; by default the query's width / num_heads"},
      {"projected_value_dim", Kind::kCount, kOptional,
       "one head's width for values; by default that for keys"},
      {"output_shape", Kind::kCount, kOptional, "the output's width; by default the query's"},
      {"dropout_rate", Kind::kFraction, "0",
       "the share of the attention weights that training zeroes"},
      {"return_attention_weight", Kind::kChoice, "none",
       "makes the weights before or after dropout output 1", "none before after"},
      {"average_attention_weight", Kind::kFlag, "true", "returns their mean over the heads"}};
  return {{"multi_head_attention",
           "Attention with learnt projections. Reads query, key, value and optionally a mask that "
           "is added to the scores.",
           keys + weight_keys(), multi_head_attention, 3, 4}};
}

}  // namespace nntrainer
