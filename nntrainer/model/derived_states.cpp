#include "model/derived_states.h"

#include "graph/leaf.h"
#include "runtime/run_now.h"

namespace nntrainer {

int64_t bytes_of(const Recipes& recipes) { return DerivedStates().bytes_with(recipes); }

int64_t DerivedStates::bytes_with(const Recipes& recipes) const {
  int64_t bytes = bytes_;
  for (const auto& [name, recipe] : recipes)
    bytes += tensors_.contains(name) ? 0 : bytes_of(recipe);
  return bytes;
}

Tensor DerivedStates::make(Value recipe, StateStore& parameters) {
  if (const Tensor* numbers = constant_of(recipe)) return *numbers;
  if (const auto* leaf = recipe.made_by<Leaf>()) {
    sources_.insert(leaf->id());
    return parameters.peek(leaf->id());
  }
  std::vector<Tensor> inputs;
  for (const Value x : recipe.node().inputs) inputs.push_back(make(x, parameters));
  return run_now(recipe.node(), inputs).front();
}

Tensor DerivedStates::get(const std::string& name, Value recipe, StateStore& parameters) {
  auto found = tensors_.find(name);
  if (found == tensors_.end()) {
    // A parameter itself is mapped if it can be, which costs less than its recipe.
    found = tensors_
                .emplace(name, name.starts_with(kDerivedMark) ? make(recipe, parameters)
                                                              : parameters.peek(name))
                .first;
    bytes_ += bytes_of(recipe);
  }
  return Tensor::borrow(found->second.raw(), found->second.shape(), found->second.dtype());
}

void DerivedStates::forget_source(const std::string& parameter) {
  if (sources_.contains(parameter)) clear();
}

void DerivedStates::keep_only(const Recipes& recipes) {
  for (auto held = tensors_.begin(); held != tensors_.end();) {
    if (recipes.contains(held->first)) {
      ++held;
      continue;
    }
    bytes_ -= static_cast<int64_t>(held->second.bytes());
    held = tensors_.erase(held);
    ++generation_;
  }
  if (tensors_.empty()) sources_.clear();
}

}  // namespace nntrainer
