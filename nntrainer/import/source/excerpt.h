#pragma once

#include <set>

#include "base/keys/properties.h"
#include "import/onnx/file/file.h"

namespace nntrainer::onnx {

/// The part of a file that a backbone section uses, and what trains in it.
struct Excerpt {
  std::shared_ptr<const File> file;
  std::vector<FileNode> nodes;  // each has a name
  /// Exporters merge weights that happen to be equal. Here they have their own names again.
  std::map<std::string, const StoredTensor*> tensors;
  std::vector<FilePort> inputs;
  std::vector<std::string> outputs;
  std::string mask;  // the input or tensor that the key names, if any
  bool mask_is_negated = false;

  std::set<std::string> trained_tensors;
  bool trains_biases = false;
  std::set<const FileNode*> adapted_nodes;
};

/// The keys that choose an excerpt.
Keys excerpt_keys();

Excerpt take_excerpt(const std::shared_ptr<const File>& file, const Properties& keys);

/// The node's name, behind its PyTorch module if the file notes one.
std::string full_name(const FileNode& node);

/// `types` has a space before and after each type.
bool is_among(std::string_view types, const FileNode& node);

}  // namespace nntrainer::onnx
