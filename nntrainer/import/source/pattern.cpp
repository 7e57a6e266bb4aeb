#include "import/source/pattern.h"

#include <algorithm>
#include <set>

namespace nntrainer {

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
                    "`nntrainer check` on the backbone's file lists its nodes");
}

std::vector<const FileNode*> find_nodes(const Properties& keys, std::string_view key,
                                        const Pattern& pattern,
                                        const std::vector<FileNode>& nodes) {
  std::vector<const FileNode*> at_start;
  std::vector<const FileNode*> anywhere;
  for (const FileNode& node : nodes) {
    if (starts(pattern, node)) at_start.push_back(&node);
    if (occurs_in(pattern, node)) anywhere.push_back(&node);
  }
  if (anywhere.empty()) throw no_match(keys, key, pattern, nodes, "node");
  return at_start.empty() ? anywhere : at_start;
}

}  // namespace nntrainer
