#include "model/state_store.h"

#include <cstring>

namespace nntrainer {

void StateStore::declare(const Parameter& parameter) {
  const State state{{parameter.dtype, parameter.shape},
                    parameter.initializer,
                    parameter.stored,
                    parameter.is_frozen() ? parameter.on_file : nullptr};
  add(parameter.name, state);
  if (!state.is_on_file) parameter_bytes_ += state.type.bytes();
}

std::shared_ptr<const FileTensor> StateStore::on_file(const std::string& name) const {
  const auto found = states_.find(name);
  return found != states_.end() && found->second.is_on_file ? found->second.file : nullptr;
}

void StateStore::keep_in_memory(const std::string& name, bool kept) {
  State& state = find(name);
  if (!state.file || state.is_on_file != kept) return;
  state.is_on_file = !kept;
  parameter_bytes_ += kept ? state.type.bytes() : -state.type.bytes();
}

void StateStore::declare(const std::string& name, const BoundType& type) {
  add(name, {type, nullptr});
}

void StateStore::share(const StateStore& other) {
  for (auto& [name, state] : states_) {
    const auto found = other.states_.find(name);
    if (found == other.states_.end() || found->second.type != state.type) continue;
    state.tensor = found->second.tensor;
    if (!state.tensor.empty()) keep_in_memory(name);
    if (other.spoilt_.contains(name)) spoil(name);
  }
}

void StateStore::add(const std::string& name, State state) {
  if (!states_.emplace(name, std::move(state)).second) {
    throw invalid("two tensors would be named ", name, "; rename one of their layers");
  }
}

void StateStore::require_intact() const {
  if (spoilt_.empty()) return;
  throw invalid("a call that failed left ", *spoilt_.begin(),
                " half changed; load weights or a checkpoint before using the model again");
}

const Tensor& StateStore::get(const std::string& name) {
  if (spoilt_.contains(name)) require_intact();
  State& state = find(name);
  if (state.tensor.empty() && state.stored) state.tensor = state.stored();
  if (state.tensor.empty()) {
    get_to_fill(name);
    reset(name);
  }
  return state.tensor;
}

Tensor StateStore::peek(const std::string& name) {
  const State& state = find(name);
  return state.tensor.empty() && state.stored && !spoilt_.contains(name) ? state.stored()
                                                                         : get(name);
}

const Tensor& StateStore::get_to_fill(const std::string& name) {
  State& state = find(name);
  spoilt_.erase(name);
  if (state.tensor.empty()) state.tensor = Tensor::zeros(state.type.shape, state.type.dtype);
  return state.tensor;
}

void StateStore::reset(const std::string& name) {
  const State& state = find(name);
  if (state.tensor.empty()) return;
  if (state.initializer) {
    state.initializer(state.tensor, Random(seed_).fork("initial").fork(name));
  } else {
    std::memset(state.tensor.raw(), 0, state.tensor.bytes());
  }
}

StateStore::State& StateStore::find(const std::string& name) {
  const auto found = states_.find(name);
  if (found != states_.end()) return found->second;
  std::vector<std::string_view> names;
  names.reserve(states_.size());
  for (const auto& [known, state] : states_) names.push_back(known);
  throw invalid("the model has no tensor ", name, "; ", suggest(name, names));
}

}  // namespace nntrainer
