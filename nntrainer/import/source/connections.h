#pragma once

#include "import/source/model_file.h"

namespace nntrainer {

/// Who makes and who reads each tensor. It holds while no node is added, removed or moved.
class Connections {
 public:
  explicit Connections(ModelFile& file);

  /// Null if there is none, or if `type` is given and it has another.
  FileNode* maker(const std::string& tensor, std::string_view type = {}) const;
  /// Null unless one node of that type reads it, and nothing else does.
  FileNode* only_reader(const std::string& tensor, std::string_view type) const;
  /// Null unless it is an initializer.
  const TensorSource* stored(const std::string& tensor) const;

 private:
  std::map<std::string, FileNode*> makers_;
  std::multimap<std::string, FileNode*> readers_;  // null for an output of the file
  std::map<std::string, const TensorSource*> stored_;
};

/// Puts each node after those that it reads, and otherwise keeps their order. Throws on a cycle.
void sort_nodes(ModelFile& file);

}  // namespace nntrainer
