#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "formats/tensor_source.h"

namespace nntrainer {

// What a model file of any format says, in ONNX's operators, before its nodes are given a meaning.
// Cutting works on this, so that names are the file's own and a node past the cut need not be
// understood.

/// Empty for the kinds that no supported operator takes, such as graphs.
using Attribute = std::variant<std::monostate, int64_t, float, std::string, std::vector<int64_t>,
                               std::vector<float>, std::vector<std::string>, TensorSource>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// All that cutting and freezing need to know of what a node does.
enum class NodeKind {
  kOther,
  kCopy,           // of its one operand
  kProduct,        // of its first operand with the second, a matrix that can take an adapter
  kCountsResults,  // the number of its results decides what the first one is
};

struct FileNode {
  std::string type;
  std::vector<std::string> inputs;  // empty names stand for absent operands
  std::vector<std::string> outputs;
  Attributes attributes{};
  std::string name{};
  std::string module{};  // the PyTorch module that it came from, if the exporter noted that
  NodeKind kind = NodeKind::kOther;

  // A node of the file may be spelt as several, which all have its name.
  std::string spelt_from{};  // its type
  bool is_step = false;      // of all but the one that stands for it in `cut` and in lists
  int64_t opset = 0;         // if not the file's
  std::string obstacle{};    // why it could not be spelt
};

template <typename T>
T attribute_of(const FileNode& node, std::string_view name, T fallback) {
  const auto found = node.attributes.find(name);
  if (found == node.attributes.end()) return fallback;
  if (const T* value = std::get_if<T>(&found->second)) return *value;
  throw invalid("the attribute ", name, " has the wrong type");
}

inline const std::string& type_in_file(const FileNode& node) {
  return node.spelt_from.empty() ? node.type : node.spelt_from;
}

/// The node's name, behind its module if the file notes one.
inline std::string full_name(const FileNode& node) {
  return node.module.empty() ? node.name : cat(node.module, "/", node.name);
}

/// A number, or the name of a symbol, which is empty if the file gives neither.
using Extent = std::variant<int64_t, std::string>;

struct FilePort {
  std::string name;
  StoredType type = StoredType::kF32;
  std::optional<std::vector<Extent>> extents{};
};

struct ModelFile {
  int64_t opset = 0;            // the version of the format's operators
  std::vector<FileNode> nodes;  // each after those that it reads
  std::vector<TensorSource> initializers;
  std::vector<FilePort> inputs;
  std::vector<FilePort> outputs;
  std::map<std::string, std::string> metadata;
  std::vector<InputFile> sources{};  // what the reader takes tensors from
  /// Other names that `cut` takes for tensors.
  std::map<std::string, std::string> aliases{};
  bool is_channels_last = false;
  bool is_exact = false;  // its runtime multiplies by the codes of weights as they are
};

}  // namespace nntrainer
