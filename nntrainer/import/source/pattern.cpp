#include "import/source/pattern.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

namespace nntrainer {
namespace {

std::string dotted(std::string name) {
  std::replace(name.begin(), name.end(), '/', '.');
  return cat(name.starts_with('.') ? "" : ".", name, name.ends_with('.') ? "" : ".");
}

bool matches_glob(const std::string& glob, const std::string& name) {
  return fnmatch(glob.c_str(), dotted(name).c_str(), FNM_NOESCAPE) == 0;
}

}  // namespace

Pattern::Pattern(std::string text) : text_(std::move(text)), parts_(dotted(text_)) {}

bool Pattern::starts(const std::string& name) const { return matches_glob(cat(parts_, "*"), name); }

bool Pattern::occurs_in(const std::string& name) const {
  return text_.starts_with('/') ? starts(name) : matches_glob(cat("*", parts_, "*"), name);
}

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

}  // namespace nntrainer
