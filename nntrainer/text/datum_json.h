#pragma once

#include <functional>
#include <optional>
#include <span>

#include "text/datum.h"

namespace nntrainer {

/// Takes the parts of a document that are too many to keep as values.
struct Diversion {
  /// The keys that lead to a list or an object, which then reads as none.
  std::vector<std::string_view> path;
  /// Gets each text or number inside it, in order, with its key if it has one. `depth` is 1 for its
  /// own.
  std::function<void(const std::string& key, const std::string* text, int64_t number, int depth)>
      take;
};

/// Throws for bad syntax, a repeated key, and values past the limits of a Datum.
Datum parse_json(std::string_view text, std::span<const Diversion> diversions = {});

/// As the arguments of Python's `json.dumps`.
struct JsonStyle {
  std::optional<int64_t> indent{};
  std::string item_separator = indent ? "," : ", ";
  std::string key_separator = ": ";
  bool sort_keys = false;
  bool ascii = false;
};

MarkedText json_text(const Datum& value, const JsonStyle& style = {});
/// Python's `str`, and nothing for an undefined value.
MarkedText python_text(const Datum& value);

}  // namespace nntrainer
