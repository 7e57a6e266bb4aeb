#include "model/derived_states.h"

#include <algorithm>

#include "graph/leaf.h"
#include "graph/rewrite.h"
#include "ops/matrix/pack.h"
#include "runtime/run_now.h"

namespace nntrainer {
namespace {

int64_t bytes_of(Value recipe) { return product(recipe.dims()).value() * size_of(recipe.dtype()); }

const std::string& id_of(Value state) { return state.made_by<Leaf>()->id(); }

}  // namespace

Program with_packed_weights(const Program& program, const Network& network,
                            const Bindings& bindings, Recipes& recipes) {
  // One that is in memory anyway would be held twice.
  std::set<const Node*> stored;
  for (const Parameter& parameter : network.parameters) {
    if (parameter.stored && !parameter.trainable && parameter.role != Role::kStatistic)
      stored.insert(&parameter.value.node());
  }
  const auto is_computed = [](Value x) { return x.made_by<Leaf>() == nullptr; };
  if (stored.empty() || std::ranges::any_of(program.inputs, is_computed)) return program;

  const KeepPacked keep = [&](Value packed) {
    const Node& node = packed.node();
    // No layer's name starts with the mark.
    const std::string name = cat("@pack ", id_of(node.inputs[0]), " ", node.op->attributes());
    recipes.emplace(name, packed);
    return state(packed.graph(), name, packed.type());
  };
  Program packed = program;
  packed.outputs = rewrite(program.outputs, [&](const Node& node, const HasOneReader&) -> Values {
    if (node.inputs.size() < 2 || !stored.contains(&node.inputs[1].node())) return {};
    const Value y = packed_product(node.output(), bindings, keep);
    return y ? Values{y} : Values();
  });
  return packed;
}

int64_t bytes_of(const Recipes& recipes) { return DerivedStates().bytes_with(recipes); }

int64_t DerivedStates::bytes_with(const Recipes& recipes) const {
  int64_t bytes = bytes_;
  for (const auto& [name, recipe] : recipes)
    bytes += tensors_.contains(name) ? 0 : bytes_of(recipe);
  return bytes;
}

Tensor DerivedStates::get(const std::string& name, Value recipe, StateStore& parameters) {
  auto found = tensors_.find(name);
  if (found == tensors_.end()) {
    std::vector<Tensor> sources;
    for (const Value x : recipe.node().inputs) {
      sources.push_back(parameters.peek(id_of(x)));
      sources_.insert(id_of(x));
    }
    found = tensors_.emplace(name, run_now(recipe.node(), sources)[recipe.index()]).first;
    bytes_ += bytes_of(recipe);
  }
  return Tensor::borrow(found->second.raw(), found->second.shape(), found->second.dtype());
}

void DerivedStates::forget_source(const std::string& parameter) {
  if (sources_.contains(parameter)) clear();
}

void DerivedStates::clear() {
  if (tensors_.empty()) return;
  tensors_.clear();
  sources_.clear();
  bytes_ = 0;
  ++generation_;
}

}  // namespace nntrainer
