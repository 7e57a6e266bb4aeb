#include "import/source/excerpt.h"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

namespace nntrainer::onnx {
namespace {

/// PyTorch's default exporter merges equal tensors up to this size, and leaves no trace of it.
constexpr int64_t kLargestMergedTensor = 1024;

/// Matches whole parts of a name, between dots or slashes. `*` and `?` are wildcards.
class Pattern {
 public:
  explicit Pattern(std::string text) : text_(std::move(text)), parts_(dotted(text_)) {}

  const std::string& text() const { return text_; }
  bool starts(const std::string& name) const { return matches_glob(cat(parts_, "*"), name); }
  bool occurs_in(const std::string& name) const {
    return text_.starts_with('/') ? starts(name) : matches_glob(cat("*", parts_, "*"), name);
  }
  bool starts(const FileNode& node) const { return starts(node.name) || starts(full_name(node)); }
  bool occurs_in(const FileNode& node) const {
    return starts(node.name) || occurs_in(full_name(node));
  }

 private:
  /// With a dot around each part.
  static std::string dotted(std::string name) {
    std::replace(name.begin(), name.end(), '/', '.');
    return cat(name.starts_with('.') ? "" : ".", name, name.ends_with('.') ? "" : ".");
  }
  static bool matches_glob(const std::string& glob, const std::string& name) {
    return fnmatch(glob.c_str(), dotted(name).c_str(), FNM_NOESCAPE) == 0;
  }

  std::string text_;
  std::string parts_;
};

std::vector<Pattern> patterns(const Properties& keys, std::string_view key) {
  std::vector<Pattern> result;
  if (!keys.has(key)) return result;
  for (std::string& text : split(keys.text(key), ',')) {
    if (text.empty()) throw keys.error(key, "has an empty name; remove the extra comma");
    result.emplace_back(std::move(text));
  }
  return result;
}

Error no_match(const Properties& keys, std::string_view key, const Pattern& pattern,
               const std::vector<FileNode>& nodes, std::string_view wanted) {
  std::set<std::string> known;
  for (const FileNode& node : nodes) {
    known.insert({node.name, node.module});
    for (const char separator : {'.', '/'}) {
      for (const std::string& part : split(full_name(node), separator)) known.insert(part);
    }
  }
  known.erase(pattern.text());
  const std::vector<std::string_view> names(known.begin(), known.end());
  const std::string_view close = nearest(pattern.text(), names);
  return keys.error(key, "is wrong: ", pattern.text(), " names no ", wanted, "; ",
                    close.empty() ? "" : cat("did you mean ", close, "? "),
                    "`nntrainer check` on the .onnx file lists its nodes");
}

/// The nodes whose names start with the pattern or, if there are none, contain it.
std::vector<const FileNode*> find_nodes(const Properties& keys, std::string_view key,
                                        const Pattern& pattern,
                                        const std::vector<FileNode>& nodes) {
  std::vector<const FileNode*> at_start;
  std::vector<const FileNode*> anywhere;
  for (const FileNode& node : nodes) {
    if (pattern.starts(node)) at_start.push_back(&node);
    if (pattern.occurs_in(node)) anywhere.push_back(&node);
  }
  if (anywhere.empty()) throw no_match(keys, key, pattern, nodes, "node");
  return at_start.empty() ? anywhere : at_start;
}

std::vector<std::string> choose_outputs(const File& file, const std::vector<FileNode>& nodes,
                                        const Properties& keys) {
  std::vector<std::string> outputs;
  for (const Pattern& pattern : patterns(keys, "cut")) {
    const bool is_tensor = std::any_of(nodes.begin(), nodes.end(), [&](const FileNode& node) {
      return std::count(node.outputs.begin(), node.outputs.end(), pattern.text()) > 0;
    });
    outputs.push_back(is_tensor ? pattern.text()
                                : find_nodes(keys, "cut", pattern, nodes).back()->outputs[0]);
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

std::vector<FileNode> named_nodes(const File& file) {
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
    // For these two, the number of results decides what the first one is.
    const bool keeps_all = is_among(" BatchNormalization Split ", *node);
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
    if (node.type != "Identity" || node.inputs.size() != 1) return false;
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
      if (pattern.occurs_in(node)) train(node);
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
      if ((node.type != "MatMul" && node.type != "Gemm") || node.inputs.size() < 2 ||
          !finder.is_fixed(node.inputs[1]) ||
          !(pattern.occurs_in(node) || pattern.occurs_in(node.inputs[1]))) {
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

std::string full_name(const FileNode& node) {
  return node.module.empty() ? node.name : cat(node.module, "/", node.name);
}

bool is_among(std::string_view types, const FileNode& node) {
  return types.find(cat(" ", node.type, " ")) != std::string_view::npos;
}

Keys excerpt_keys() {
  return {
      {"cut", Kind::kText, kOptional,
       "the tensors or nodes whose results the layer gives; by default the file's outputs"},
      {"trainable", Kind::kFlag, "false", "true trains every weight, unless a key below chooses"},
      {"train_from", Kind::kText, kOptional, "trains this node and all after it"},
      {"train", Kind::kText, kOptional, "trains the nodes and weights that these patterns match"},
      {"train_biases", Kind::kFlag, "false", "trains every bias"},
      {"lora", Kind::kText, kOptional, "adds an adapter to the matrices that these patterns match"},
  };
}

Excerpt take_excerpt(const std::shared_ptr<const File>& file, const Properties& keys) {
  Excerpt excerpt;
  excerpt.file = file;
  excerpt.nodes = named_nodes(*file);
  excerpt.outputs = choose_outputs(*file, excerpt.nodes, keys);
  choose_mask(excerpt, keys);
  const std::set<std::string> needed = prune(excerpt);
  std::set<std::string> stored;
  for (const StoredTensor& tensor : file->initializers) {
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
  const WeightFinder finder(excerpt);
  choose_trained(excerpt, keys, finder);
  choose_adapted(excerpt, keys, finder);
  return excerpt;
}

}  // namespace nntrainer::onnx
