#pragma once

#include "base/keys/properties.h"
#include "import/source/model_file.h"

namespace nntrainer {

/// Matches whole parts of a name, between dots or slashes. `*` and `?` are wildcards.
class Pattern {
 public:
  explicit Pattern(std::string text);

  const std::string& text() const { return text_; }
  bool starts(const std::string& name) const;
  bool occurs_in(const std::string& name) const;
  bool starts(const FileNode& node) const { return starts(node.name) || starts(full_name(node)); }
  bool occurs_in(const FileNode& node) const {
    return starts(node.name) || occurs_in(full_name(node));
  }

 private:
  std::string text_;
  std::string parts_;  // with a dot around each
};

/// Those that the key lists, if it is given.
std::vector<Pattern> patterns(const Properties& keys, std::string_view key);

/// Says that the key's pattern names no `wanted`, and suggests a near name.
Error no_match(const Properties& keys, std::string_view key, const Pattern& pattern,
               const std::vector<FileNode>& nodes, std::string_view wanted);

/// The nodes whose names start with the pattern or, if there are none, contain it.
std::vector<const FileNode*> find_nodes(const Properties& keys, std::string_view key,
                                        const Pattern& pattern, const std::vector<FileNode>& nodes);

}  // namespace nntrainer
