#include "model/derivations.h"

#include <algorithm>
#include <set>

#include "base/hash.h"
#include "base/system/optional_library.h"
#include "graph/leaf.h"
#include "graph/rewrite.h"
#include "model/derived_states.h"
#include "model/inference.h"
#include "model/precision.h"
#include "ops/elementwise/rounding.h"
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

std::function<bool(Value)> follows_from(const NodeSet& leaves) {
  return [&leaves](Value y) {
    int nodes = kMostRecipeNodes;
    return is_recipe(y, leaves, nodes);
  };
}

/// Of a recipe: as our codes, or as a matrix of bytes that plain ops shift and scale.
bool is_stored_in_8_bits(Value matrix) {
  if (const auto format = quantization_of(matrix)) return format->bits == 8;
  const Tensor* codes = constant_of(matrix);
  if (codes != nullptr)
    return matrix.rank() == 2 && (codes->dtype() == DType::kI8 || codes->dtype() == DType::kU8);
  return !matrix.node().inputs.empty() && is_stored_in_8_bits(matrix.node().inputs[0]);
}

/// Networks whose activations are rounded to codes can be run on those.
Values with_codes(std::span<const Value> roots, const Network& network, const Properties& settings,
                  Recipes& recipes) {
  const auto is_rounded = [](const Node* node) {
    return rounded_to_grid(node->output()).has_value();
  };
  const bool suits = (!settings.has("precision") || settings.word("precision") == "int8") &&
                     std::ranges::any_of(reachable_nodes(roots), is_rounded);
  const auto* library = suits ? library_if_present<PrecisionLibrary>() : nullptr;
  if (library == nullptr) return {roots.begin(), roots.end()};
  Values trained;
  for (const Parameter& parameter : network.parameters) {
    if (parameter.trainable) trained.push_back(parameter.value);
  }
  return library->with_coded_layers(roots, trained, follows_from(frozen_leaves(network, false)),
                                    keeper(recipes));
}

Values with_precision(std::span<const Value> roots, const Network& network,
                      const Properties& settings, Recipes& recipes) {
  const NodeSet frozen = frozen_leaves(network, false);
  const auto chosen = [&](Value matrix) {
    if (!follows_from(frozen)(matrix)) return false;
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
  return rewrite(
      with_precision(with_codes(roots, network, settings, recipes), network, settings, recipes),
      [&](const Node& node, const HasOneReader&) -> Values {
        int nodes = 2;
        if (!slice_call(node.output()) || !stored.contains(&node.inputs[0].node()) ||
            !is_recipe(node.output(), stored, nodes))
          return {};
        return {keeper(recipes)(node.output())};
      });
}

Program with_packed_weights(const Program& program, const Network& network,
                            const Bindings& bindings, const std::set<std::string>& lent,
                            Recipes& recipes) {
  const auto* library = library_if_present<InferenceLibrary>();
  const auto is_computed = [](Value x) { return x.made_by<Leaf>() == nullptr; };
  if (library == nullptr || std::ranges::any_of(program.inputs, is_computed)) return program;
  NodeSet fixed;
  for (const Parameter& parameter : network.parameters) {
    if (!lent.contains(parameter.name)) fixed.insert(&parameter.value.node());
  }
  Program packed = program;
  packed.outputs =
      library->with_packed_weights(program.outputs, bindings, follows_from(fixed), keeper(recipes));
  return packed;
}

}  // namespace nntrainer
