#include "import/source/excerpt.h"

#include <algorithm>

#include "import/source/pattern.h"

namespace nntrainer {
namespace {

/// PyTorch's default exporter merges equal tensors up to this size, and leaves no trace of it.
constexpr int64_t kLargestMergedTensor = 1024;

std::vector<std::string> choose_outputs(const ModelFile& file, const std::vector<FileNode>& nodes,
                                        const Properties& keys) {
  std::vector<std::string> outputs;
  for (const Pattern& pattern : patterns(keys, "cut")) {
    const auto alias = file.aliases.find(pattern.text());
    const std::string& name = alias != file.aliases.end() ? alias->second : pattern.text();
    const bool is_tensor = std::any_of(nodes.begin(), nodes.end(), [&](const FileNode& node) {
      return std::count(node.outputs.begin(), node.outputs.end(), name) > 0;
    });
    if (is_tensor) {
      outputs.push_back(name);
      continue;
    }
    std::vector<const FileNode*> found = find_nodes(keys, "cut", pattern, nodes);
    while (found.size() > 1 && found.back()->is_step) found.pop_back();
    outputs.push_back(found.back()->outputs[0]);
  }
  if (outputs.empty()) {
    for (const FilePort& port : file.outputs) outputs.push_back(port.name);
  }
  return outputs;
}

void choose_mask(Excerpt& excerpt, const Properties& keys) {
  constexpr std::string_view kNot = "not ";
  if (!keys.has("mask") || lower_case(keys.text("mask")) == "none") return;
  excerpt.mask = keys.text("mask");
  excerpt.mask_is_negated = excerpt.mask.starts_with(kNot);
  if (excerpt.mask_is_negated) excerpt.mask.erase(0, kNot.size());
  std::vector<std::string_view> names;
  for (const FilePort& port : excerpt.file->inputs) names.push_back(port.name);
  for (const FileNode& node : excerpt.nodes)
    names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  if (excerpt.mask.empty() || std::count(names.begin(), names.end(), excerpt.mask) == 0)
    throw keys.error("mask", "names no input or tensor; ", suggest(excerpt.mask, names));
}

std::vector<FileNode> named_nodes(const ModelFile& file) {
  std::vector<FileNode> nodes = file.nodes;
  for (FileNode& node : nodes) {
    if (node.outputs.empty())
      throw invalid("the ", node.type, " node ", node.name, " has no output");
    if (node.name.empty()) node.name = node.outputs[0];
  }
  return nodes;
}

/// Drops the nodes that no output needs, and returns the names that are still read.
std::set<std::string> prune(Excerpt& excerpt) {
  std::set<std::string> needed(excerpt.outputs.begin(), excerpt.outputs.end());
  needed.insert(excerpt.mask);
  std::vector<FileNode> kept;
  for (auto node = excerpt.nodes.rbegin(); node != excerpt.nodes.rend(); ++node) {
    const auto is_needed = [&](const std::string& name) {
      return !name.empty() && needed.contains(name);
    };
    const bool keeps_all = node->kind == NodeKind::kCountsResults;
    while (!node->outputs.empty() && !is_needed(node->outputs.back()) && !keeps_all)
      node->outputs.pop_back();
    if (std::none_of(node->outputs.begin(), node->outputs.end(), is_needed)) continue;
    needed.insert(node->inputs.begin(), node->inputs.end());
    kept.push_back(std::move(*node));
  }
  std::reverse(kept.begin(), kept.end());
  excerpt.nodes = std::move(kept);
  return needed;
}

/// The TorchScript exporter writes a repeated weight as an Identity of the first.
void separate_copies(Excerpt& excerpt) {
  std::erase_if(excerpt.nodes, [&](const FileNode& node) {
    if (node.kind != NodeKind::kCopy || node.inputs.size() != 1) return false;
    const auto source = excerpt.tensors.find(node.inputs[0]);
    return source != excerpt.tensors.end() &&
           excerpt.tensors.emplace(node.outputs[0], source->second).second;
  });
}

/// Each module that reads a small tensor gets its own.
void separate_merged(Excerpt& excerpt) {
  std::map<std::string, std::map<std::string, std::string>> names;  // by tensor and module
  for (FileNode& node : excerpt.nodes) {
    for (std::string& name : node.inputs) {
      const auto tensor = excerpt.tensors.find(name);
      if (tensor == excerpt.tensors.end() || tensor->second->shape.count() > kLargestMergedTensor)
        continue;
      auto& by_module = names[name];
      const auto [own, is_new] = by_module.try_emplace(node.module, name);
      if (is_new && by_module.size() > 1) {
        own->second = cat(node.module, ".", name.substr(name.rfind('.') + 1));
        while (!excerpt.tensors.emplace(own->second, tensor->second).second) own->second += '_';
      }
      name = own->second;
    }
  }
}

}  // namespace

Excerpt take_excerpt(const std::shared_ptr<const ModelFile>& file, const Properties& keys) {
  Excerpt excerpt;
  excerpt.file = file;
  excerpt.nodes = named_nodes(*file);
  excerpt.outputs = choose_outputs(*file, excerpt.nodes, keys);
  choose_mask(excerpt, keys);
  const std::set<std::string> needed = prune(excerpt);
  std::set<std::string> stored;
  for (const TensorSource& tensor : file->initializers) {
    if (!stored.insert(tensor.name).second) throw invalid("two tensors are named ", tensor.name);
    if (!tensor.name.empty() && needed.contains(tensor.name))
      excerpt.tensors[tensor.name] = &tensor;
  }
  for (const FilePort& port : file->inputs) {
    if (!stored.contains(port.name) && (needed.contains(port.name) || !keys.has("cut")))
      excerpt.inputs.push_back(port);
  }
  separate_copies(excerpt);
  separate_merged(excerpt);
  return excerpt;
}

}  // namespace nntrainer
