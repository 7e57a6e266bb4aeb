#include "import/graph/evaluate.h"

#include <algorithm>
#include <map>

#include "ops/shape.h"

namespace nntrainer {
namespace {

constexpr size_t kMostNodes = 64;

bool is_small(const Type& type, int64_t element_limit) {
  const Dim count = product(type.dims);
  return count.is_constant() && count.value() > 0 && count.value() <= element_limit;
}

/// The nodes behind `value` by rising id, or none if they cannot be computed now.
std::map<int, const Node*> gather_nodes(Value value, int64_t element_limit, bool with_states) {
  std::map<int, const Node*> nodes;
  for (Values pending = {value}; !pending.empty();) {
    const Value next = pending.back();
    pending.pop_back();
    if (!nodes.emplace(next.node().id, &next.node()).second) continue;
    const auto* leaf = next.made_by<Leaf>();
    const bool available = leaf == nullptr ? !dim_of(next)
                                           : leaf->home() == Home::kConstant ||
                                                 (leaf->home() == Home::kState && with_states);
    if (!available || nodes.size() > kMostNodes || !is_small(next.type(), element_limit)) return {};
    if (const auto part = slice_call(next); part && !part->first.is_constant()) return {};
    pending.insert(pending.end(), next.node().inputs.begin(), next.node().inputs.end());
  }
  return nodes;
}

}  // namespace

bool can_evaluate(Value value, int64_t element_limit, bool with_states) {
  return !gather_nodes(value, element_limit, with_states).empty();
}

std::optional<Tensor> evaluate(Value value, int64_t element_limit, const StateLookup& states) {
  if (const Tensor* tensor = constant_of(value)) return *tensor;
  const auto nodes = gather_nodes(value, element_limit, static_cast<bool>(states));
  if (nodes.empty()) return std::nullopt;
  std::map<int, std::vector<Tensor>> results;
  for (const auto& [id, node] : nodes) {
    if (const auto* leaf = node->output().made_by<Leaf>()) {
      results[id] = {leaf->home() == Home::kConstant ? leaf->constant() : states(*leaf)};
      continue;
    }
    std::vector<Tensor> inputs;
    for (const Value x : node->inputs) inputs.push_back(results[x.node().id][x.index()]);
    results[id] = run_now(*node, inputs);
  }
  return results[value.node().id][value.index()];
}

}  // namespace nntrainer
