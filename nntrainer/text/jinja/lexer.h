#pragma once

#include <vector>

#include "base/error.h"
#include "text/datum.h"

namespace nntrainer::jinja {

struct Token {
  enum class Kind { kText, kOpenOutput, kOpenStatement, kClose, kName, kLiteral, kOperator, kEnd };

  Kind kind;
  std::string text;  // of a name or an operator
  Datum value;       // of text or a literal
  int line;
};

/// With `trim_blocks` and `lstrip_blocks`, as transformers sets them. The last token is `kEnd`.
std::vector<Token> split_tokens(std::string_view source);

/// The error with the template's line in front, unless it has one.
Error at_line(const Error& error, int line);

}  // namespace nntrainer::jinja
