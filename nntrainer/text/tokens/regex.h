#pragma once

#include <memory>
#include <string>
#include <vector>

#include "text/datum.h"

namespace nntrainer {

struct Span {
  size_t first, end;
};

/// A pattern as `tokenizers` understands it. Any thread may use it.
class Regex {
 public:
  explicit Regex(std::string_view pattern, bool is_literal = false);
  /// From {"Regex": ...} or {"String": ...}.
  static Regex from_json(const Datum& pattern);

  /// The matches that are not empty. `text` must be UTF-8.
  std::vector<Span> find_all(std::string_view text) const;

 private:
  std::shared_ptr<void> code_;
};

}  // namespace nntrainer
