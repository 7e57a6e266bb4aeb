#pragma once

#include "language/samples/chat_format.h"

namespace nntrainer::language {

/// What a row of any dialect holds.
struct Example {
  Conversation chat{};  // has no messages if it is plain text
  /// The text, or a prompt and its completion for a model without a template, with the marks that
  /// a tokenizer takes. Empty for a list of messages.
  MarkedText plain{};
  bool lacks_answer = false;  // it has a prompt, and an empty cell beside it
};

/// Whether every row of some dialect has a column of that name.
bool holds_samples(const std::string& column);

/// `text_column` is empty, or names the only part of the row that counts.
Example read_example(const Datum& row, const std::string& text_column);

}  // namespace nntrainer::language
