#include "model/residence.h"

#include <algorithm>

#include "compiler/memory/arena.h"
#include "graph/leaf.h"
#include "model/derived_states.h"
#include "ops/read.h"

namespace nntrainer {
namespace {

/// Beside the result itself.
int64_t bytes_to_make(Value recipe) {
  Signature signature{{}, {{recipe.dtype(), bind_dims(recipe.dims(), {})}}, {}};
  int64_t bytes = 0;
  for (const Value x : recipe.node().inputs) {
    signature.inputs.push_back({x.dtype(), bind_dims(x.dims(), {})});
    if (x.made_by<Leaf>() == nullptr) bytes += bytes_of(x) + bytes_to_make(x);
  }
  return bytes + scratch_bytes(recipe.node().op->prepare(signature).scratch, 1);
}

Values roots_of(const Program& program) {
  Values roots = program.outputs;
  for (const Update& update : program.updates) roots.push_back(update.value);
  return roots;
}

}  // namespace

Residence::Residence(const Program& program, const Bindings& bindings,
                     const CompileOptions& options, const Recipes& derived,
                     const StateStore& states)
    : program_(program), bindings_(bindings), options_(options) {
  std::set<std::string> read_whole;
  for (const Node* node : reachable_nodes(roots_of(program))) {
    for (const Value x : node->inputs) {
      const auto* leaf = x.made_by<Leaf>();
      const auto found = leaf != nullptr ? all_.find(leaf->id()) : all_.end();
      if (found == all_.end()) continue;
      const bool is_lookup = x == node->inputs[0] && read_lookup(found->second, *node->op);
      (is_lookup ? tables_ : read_whole).insert(leaf->id());
    }
    const auto* leaf = node->op->as<Leaf>();
    if (leaf == nullptr || leaf->home() != Home::kState) continue;
    if (derived.contains(leaf->id())) {
      all_.emplace(leaf->id(), from_files(derived.at(leaf->id()), states));
    } else if (auto file = states.on_file(leaf->id())) {
      all_.emplace(leaf->id(), read_tensor(*node->graph, leaf->id(), std::move(file)));
    }
  }
  for (const std::string& name : read_whole) tables_.erase(name);
  // A table that is also packed, as tied embeddings are, would be held twice.
  for (const auto& [name, recipe] : all_) {
    if (!tables_.contains(name) || !ingredients_.contains(name)) preferred_.emplace(name, recipe);
  }
}

/// The recipe with reads in place of the parameters that are on file.
Value Residence::from_files(Value recipe, const StateStore& states) {
  if (const auto* leaf = recipe.made_by<Leaf>()) {
    auto file = states.on_file(leaf->id());
    if (!file) return recipe;
    ingredients_.insert(leaf->id());
    return read_tensor(recipe.graph(), leaf->id(), std::move(file));
  }
  Values inputs;
  for (const Value x : recipe.node().inputs) inputs.push_back(from_files(x, states));
  const Value rows = read_slice(inputs[0], recipe);
  return rows ? rows : recipe.graph().add(recipe.node().op, inputs).output();
}

std::optional<ResidentPlan> Residence::with(const Recipes& resident, const Make& make) const {
  Recipes streamed;
  int64_t making = 0;
  for (const auto& [name, recipe] : all_) {
    if (resident.contains(name)) {
      making = std::max(making, bytes_to_make(recipe));
    } else {
      streamed.emplace(name, recipe);
    }
  }
  CompileOptions options = options_;
  options.streamed = &streamed;
  std::optional<StagedPlan> plan = make(options);
  if (!plan) return std::nullopt;
  const int64_t bytes = bytes_of(resident) + std::max(making, plan->arena_bytes);
  return ResidentPlan{std::move(*plan), resident, bytes};
}

ResidentPlan Residence::fastest() const {
  return *with(preferred_, [&](const CompileOptions& options) {
    return plan_fastest(program_, bindings_, options);
  });
}

ResidentPlan Residence::least_with(const Recipes& resident, int64_t enough) const {
  return *with(resident, [&](const CompileOptions& options) {
    return plan_smallest(program_, bindings_, options, enough - bytes_of(resident));
  });
}

std::optional<ResidentPlan> Residence::fitted(const Recipes& resident, int64_t limit) const {
  const int64_t room = limit - bytes_of(resident);
  if (room < 0) return std::nullopt;
  std::optional<ResidentPlan> plan = with(resident, [&](const CompileOptions& options) {
    return plan_within(program_, bindings_, options, room);
  });
  return plan && plan->bytes <= limit ? std::move(plan) : std::nullopt;
}

std::optional<ResidentPlan> Residence::within(int64_t limit) const {
  if (preferred_.empty()) return fitted({}, limit);
  if (ResidentPlan plan = fastest(); plan.bytes <= limit) return plan;

  // Room for the arena saves recomputing, and room for resident tensors saves reading. Near its
  // least the arena gains most, so it grows from there for as long as that pays.
  std::optional<ResidentPlan> best = fitted(preferred_, limit);
  std::optional<double> previous_cost;
  for (int64_t arena = least_with({}, 0).bytes * 3 / 2 + 1;; arena *= 2) {
    const Recipes some = preferred_within(limit - arena);
    std::optional<ResidentPlan> plan = fitted(some, limit);
    if (plan) {
      const double cost = plan->plan.cost();
      if (!best || cost < best->plan.cost()) best = std::move(plan);
      if (previous_cost && cost >= *previous_cost) break;
      previous_cost = cost;
    }
    if (some.empty()) break;
  }
  return best;
}

Recipes Residence::preferred_within(int64_t room) const {
  Recipes some;
  for (const auto& [name, recipe] : preferred_) {
    if (tables_.contains(name) || bytes_of(recipe) > room) continue;
    some.emplace(name, recipe);
    room -= bytes_of(recipe);
  }
  return some;
}

int64_t Residence::smallest(int64_t enough, std::optional<int64_t> fastest_bytes) const {
  int64_t bytes = least_with({}, enough).bytes;
  if (bytes > enough && !preferred_.empty() && bytes_of(preferred_) < bytes)
    bytes = std::min(bytes, least_with(preferred_, enough).bytes);
  if (bytes <= enough || bytes_of(preferred_) >= bytes) return bytes;
  return std::min(bytes, fastest_bytes ? *fastest_bytes : fastest().bytes);
}

}  // namespace nntrainer
