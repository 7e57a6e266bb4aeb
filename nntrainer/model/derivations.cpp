#include "model/derivations.h"

#include <algorithm>
#include <set>

#include "base/hash.h"
#include "base/system/optional_library.h"
#include "graph/leaf.h"
#include "graph/rewrite.h"
#include "model/derived_states.h"
#include "model/precision.h"
#include "ops/matmul.h"
#include "ops/quantized.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

/// Enough for a matrix that is decoded, moved or joined. It bounds the recursion over a recipe.
constexpr int kMostRecipeNodes = 24;

std::string spell(Value y) {
  if (const Tensor* numbers = constant_of(y)) {
    // Its own attributes may be an address, which says nothing in another graph.
    Hash hash;
    hash.add(numbers->raw(), static_cast<int64_t>(numbers->bytes()));
    return cat(y.type(), " ", hash.digest());
  }
  std::string text = cat(y.node().op->name(), " ", y.node().op->attributes(), " ", y.type(), "(");
  for (const Value x : y.node().inputs) text += spell(x);
  return text + ")";
}

KeepPacked keeper(Recipes& recipes) {
  return [&recipes](Value recipe) {
    const std::string name = kDerivedMark + spell(recipe);
    recipes.emplace(name, recipe);
    return state(recipe.graph(), name, recipe.type());
  };
}

using NodeSet = std::set<const Node*>;

NodeSet frozen_leaves(const Network& network, bool only_stored) {
  NodeSet leaves;
  for (const Parameter& parameter : network.parameters) {
    if (parameter.is_frozen() && (parameter.stored || !only_stored))
      leaves.insert(&parameter.value.node());
  }
  return leaves;
}

/// Whether `y` follows from `leaves` and constants, in at most `nodes` steps, of which it takes its
/// share.
bool is_recipe(Value y, const NodeSet& leaves, int& nodes) {
  const Node& node = y.node();
  if (--nodes < 0 || node.types.size() != 1 || !product(y.dims()).is_constant()) return false;
  if (const auto slice = slice_call(y); slice && !slice->first.is_constant()) return false;
  if (node.inputs.empty()) return leaves.contains(&node) || constant_of(y) != nullptr;
  return std::ranges::all_of(node.inputs, [&](Value x) { return is_recipe(x, leaves, nodes); });
}

/// Of a recipe: as our codes, or as a matrix of bytes that plain ops shift and scale.
bool is_stored_in_8_bits(Value matrix) {
  if (const auto format = quantization_of(matrix)) return format->bits == 8;
  const Tensor* codes = constant_of(matrix);
  if (codes != nullptr)
    return matrix.rank() == 2 && (codes->dtype() == DType::kI8 || codes->dtype() == DType::kU8);
  return !matrix.node().inputs.empty() && is_stored_in_8_bits(matrix.node().inputs[0]);
}

Values with_precision(std::span<const Value> roots, const Network& network,
                      const Properties& settings, Recipes& recipes) {
  const NodeSet frozen = frozen_leaves(network, false);
  const auto chosen = [&](Value matrix) {
    int nodes = kMostRecipeNodes;
    if (!is_recipe(matrix, frozen, nodes)) return false;
    return settings.has("precision") ? settings.word("precision") == "int8"
                                     : is_stored_in_8_bits(matrix);
  };
  const bool has_any = std::ranges::any_of(reachable_nodes(roots), [&](const Node* node) {
    return matmul_settings(*node->op) && chosen(node->inputs[1]);
  });
  if (!has_any) return {roots.begin(), roots.end()};
  return optional_library<PrecisionLibrary>().with_int8_products(roots, chosen, keeper(recipes));
}

}  // namespace

Values with_derived_states(std::span<const Value> roots, const Network& network,
                           const Properties& settings, Recipes& recipes) {
  if (!network.graph->simplifies()) return {roots.begin(), roots.end()};
  const NodeSet stored = frozen_leaves(network, true);
  return rewrite(with_precision(roots, network, settings, recipes),
                 [&](const Node& node, const HasOneReader&) -> Values {
                   int nodes = 2;
                   if (!slice_call(node.output()) || !stored.contains(&node.inputs[0].node()) ||
                       !is_recipe(node.output(), stored, nodes))
                     return {};
                   return {keeper(recipes)(node.output())};
                 });
}

Program with_packed_weights(const Program& program, const Network& network,
                            const Bindings& bindings, Recipes& recipes) {
  // One that is in memory anyway would be held twice.
  const NodeSet stored = frozen_leaves(network, true);
  const auto is_computed = [](Value x) { return x.made_by<Leaf>() == nullptr; };
  if (stored.empty() || std::ranges::any_of(program.inputs, is_computed)) return program;

  Program packed = program;
  packed.outputs = rewrite(program.outputs, [&](const Node& node, const HasOneReader&) -> Values {
    if (node.inputs.size() < 2 || !stored.contains(&node.inputs[1].node())) return {};
    const Value y = packed_product(node.output(), bindings, keeper(recipes));
    return y ? Values{y} : Values();
  });
  return packed;
}

}  // namespace nntrainer
