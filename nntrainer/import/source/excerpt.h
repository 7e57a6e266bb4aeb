#pragma once

#include <set>

#include "base/keys/properties.h"
#include "import/source/model_file.h"

namespace nntrainer {

/// The part of a file that a backbone section uses, and what trains in it.
struct Excerpt {
  std::shared_ptr<const ModelFile> file;
  std::vector<FileNode> nodes;  // each has a name
  /// Exporters merge weights that happen to be equal. Here they have their own names again.
  std::map<std::string, const TensorSource*> tensors;
  std::vector<FilePort> inputs;
  std::vector<std::string> outputs;
  std::string mask;  // the input or tensor that the key names, if any
  bool mask_is_negated = false;

  std::set<std::string> trained_tensors;
  bool trains_biases = false;
  std::set<const FileNode*> adapted_nodes;
};

/// The part that the keys `cut` and `mask` need, with nothing that trains yet.
Excerpt take_excerpt(const std::shared_ptr<const ModelFile>& file, const Properties& keys);

}  // namespace nntrainer
