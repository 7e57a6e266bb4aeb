#pragma once

#include <string>
#include <vector>

namespace nntrainer::language {

/// Turns the bytes of tokens into pieces of text that can be shown at once. It holds back an
/// unfinished character, and whatever may be the start of a stop text.
class AnswerText {
 public:
  explicit AnswerText(std::vector<std::string> stops) : stops_(std::move(stops)) {}

  /// Gives the text that is now certain. With `last`, that is all of it.
  std::string add(std::string_view bytes, bool last = false);
  /// Whether a stop text has come. It is left out, with all that follows.
  bool has_stopped() const { return has_stopped_; }

 private:
  std::vector<std::string> stops_;
  std::string unfinished_;
  std::string held_;
  bool has_stopped_ = false;
};

}  // namespace nntrainer::language
