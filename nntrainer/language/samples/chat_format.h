#pragma once

#include <ctime>

#include "base/error.h"
#include "language/files/model_files.h"
#include "text/jinja/syntax.h"
#include "text/tokens/tokenizer.h"

namespace nntrainer::language {

/// On the tokens that a loss counts.
inline constexpr Mark kScored = 2;

struct Conversation {
  Datum::List messages;  // objects with a role and a content, as templates take them
  Datum tools = nullptr;
  /// The answers before this message are only context, as are those with a weight of 0.
  size_t first_scored = 0;
};

Datum message(const std::string& role, const std::string& content);
/// The role that templates know for that name. Throws if there is none.
std::string known_role(const std::string& name);

/// Turns conversations and texts into a model's tokens.
class ChatFormat {
 public:
  explicit ChatFormat(const ModelFiles& model) : ChatFormat(model, read_text(model)) {}

  const Tokenizer& tokenizer() const { return *tokenizer_; }
  const Datum& settings() const { return settings_; }
  /// The end of a text comes first, and then the end of a turn.
  const std::vector<int32_t>& stop_tokens() const { return stop_tokens_; }
  bool has_template() const { return settings_["chat_template"].is_given(); }

  // In these two, no special token is found in the messages. `now` is for templates with a date.

  /// Each answer is scored from the end of its turn's heading through its end-of-turn token.
  Tokens encode_sample(const Conversation& conversation, std::time_t now) const;
  /// With the heading of the next answer.
  Tokens encode_prompt(const Conversation& conversation, std::time_t now) const;

  /// With the tokenizer's start token, unless the text has it. With `ends`, also the end token.
  Tokens encode_text(const MarkedText& text, bool ends) const;

 private:
  ChatFormat(const ModelFiles& model, TextFiles text);
  static TextFiles read_text(const ModelFiles& model);
  void add_stop_token(int32_t id);
  void study_template();
  MarkedText render(const Conversation& conversation, bool opens_answer, std::time_t now) const;
  std::optional<std::pair<size_t, size_t>> find_stop(const MarkedText& text, size_t first,
                                                     size_t end) const;

  std::string path_;
  Datum settings_;
  std::unique_ptr<Tokenizer> tokenizer_;
  std::vector<int32_t> stop_tokens_;
  jinja::Node template_;
  std::optional<Error> template_fault_;  // which plain text need not suffer from
  std::string heading_;                  // that the template puts before an answer
};

}  // namespace nntrainer::language
