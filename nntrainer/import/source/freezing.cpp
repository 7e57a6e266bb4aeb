#include "import/source/freezing.h"

#include <algorithm>
#include <utility>

#include "import/source/pattern.h"

namespace nntrainer {
namespace {

/// Finds the stored tensors behind a node's operands, also through nodes such as Transpose that
/// read nothing else.
class WeightFinder {
 public:
  explicit WeightFinder(const Excerpt& excerpt) : excerpt_(excerpt) {
    for (const FileNode& node : excerpt.nodes) {
      const auto is_fixed = [&](const std::string& name) { return this->is_fixed(name); };
      if (!std::all_of(node.inputs.begin(), node.inputs.end(), is_fixed)) continue;
      for (const std::string& name : node.outputs) makers_[name] = &node;
    }
  }

  bool is_fixed(const std::string& name) const {
    return name.empty() || excerpt_.tensors.contains(name) || makers_.contains(name);
  }

  std::set<std::string> weights_of(std::vector<std::string> pending) const {
    std::set<std::string> seen;
    while (!pending.empty()) {
      const std::string name = std::move(pending.back());
      pending.pop_back();
      const auto maker = makers_.find(name);
      if (!seen.insert(name).second || maker == makers_.end()) continue;
      pending.insert(pending.end(), maker->second->inputs.begin(), maker->second->inputs.end());
    }
    std::erase_if(seen, [&](const std::string& name) { return !excerpt_.tensors.contains(name); });
    return seen;
  }

 private:
  const Excerpt& excerpt_;
  std::map<std::string, const FileNode*> makers_;
};

void choose_trained(Excerpt& excerpt, const Properties& keys, const WeightFinder& finder) {
  std::vector<std::string> operands;
  const auto train = [&](const FileNode& node) {
    if (!finder.is_fixed(node.outputs[0]))
      operands.insert(operands.end(), node.inputs.begin(), node.inputs.end());
  };
  const FileNode* end = excerpt.nodes.data() + excerpt.nodes.size();
  excerpt.trains_biases = keys.flag("train_biases");
  if (keys.flag("trainable") && !keys.has("train_from") && !keys.has("train") &&
      !keys.has("lora") && !excerpt.trains_biases) {
    std::for_each(excerpt.nodes.begin(), excerpt.nodes.end(), train);
  }
  for (const Pattern& pattern : patterns(keys, "train_from")) {
    std::vector<const FileNode*> found = find_nodes(keys, "train_from", pattern, excerpt.nodes);
    // Exporters move the nodes that only prepare a weight to the front.
    std::stable_partition(found.begin(), found.end(),
                          [&](const FileNode* node) { return !finder.is_fixed(node->outputs[0]); });
    std::for_each(found.front(), end, train);
  }
  excerpt.trained_tensors = finder.weights_of(std::exchange(operands, {}));
  for (const Pattern& pattern : patterns(keys, "train")) {
    for (const FileNode& node : excerpt.nodes) {
      if (occurs_in(pattern, node)) train(node);
    }
    for (const auto& [name, tensor] : excerpt.tensors) {
      if (pattern.occurs_in(name)) operands.push_back(name);
    }
    std::set<std::string> weights = finder.weights_of(std::exchange(operands, {}));
    if (weights.empty()) throw no_match(keys, "train", pattern, excerpt.nodes, "weights");
    excerpt.trained_tensors.merge(weights);
  }
}

void choose_adapted(Excerpt& excerpt, const Properties& keys, const WeightFinder& finder) {
  for (const Pattern& pattern : patterns(keys, "lora")) {
    bool found = false;
    for (const FileNode& node : excerpt.nodes) {
      if (node.kind != NodeKind::kProduct || node.inputs.size() < 2 ||
          !finder.is_fixed(node.inputs[1]) ||
          !(occurs_in(pattern, node) || pattern.occurs_in(node.inputs[1]))) {
        continue;
      }
      excerpt.adapted_nodes.insert(&node);
      found = true;
    }
    if (!found)
      throw no_match(keys, "lora", pattern, excerpt.nodes, "MatMul or Gemm with a weight");
  }
}

}  // namespace

void choose_what_trains(Excerpt& excerpt, const Properties& keys) {
  const WeightFinder finder(excerpt);
  choose_trained(excerpt, keys, finder);
  choose_adapted(excerpt, keys, finder);
}

}  // namespace nntrainer
