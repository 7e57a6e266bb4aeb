#pragma once

#include "base/keys/properties.h"

namespace nntrainer {

/// Matches whole parts of a name, between dots or slashes. `*` and `?` are wildcards.
class Pattern {
 public:
  explicit Pattern(std::string text);

  const std::string& text() const { return text_; }
  bool starts(const std::string& name) const;
  bool occurs_in(const std::string& name) const;

 private:
  std::string text_;
  std::string parts_;  // with a dot around each
};

/// Those that the key lists, if it is given.
std::vector<Pattern> patterns(const Properties& keys, std::string_view key);

}  // namespace nntrainer
