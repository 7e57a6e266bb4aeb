#pragma once

#include "base/keys/pattern.h"
#include "import/source/model_file.h"

namespace nntrainer {

inline bool starts(const Pattern& pattern, const FileNode& node) {
  return pattern.starts(node.name) || pattern.starts(full_name(node));
}
inline bool occurs_in(const Pattern& pattern, const FileNode& node) {
  return pattern.starts(node.name) || pattern.occurs_in(full_name(node));
}

/// Says that the key's pattern names no `wanted`, and suggests a near name.
Error no_match(const Properties& keys, std::string_view key, const Pattern& pattern,
               const std::vector<FileNode>& nodes, std::string_view wanted);

/// The nodes whose names start with the pattern or, if there are none, contain it.
std::vector<const FileNode*> find_nodes(const Properties& keys, std::string_view key,
                                        const Pattern& pattern, const std::vector<FileNode>& nodes);

}  // namespace nntrainer
