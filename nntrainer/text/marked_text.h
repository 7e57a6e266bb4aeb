#pragma once

#include <string>
#include <string_view>

namespace nntrainer {

/// Says where a byte of text came from. 0 is for text that is trusted, such as a template's own.
using Mark = char16_t;

/// UTF-8 with a mark for each byte. Templates and tokenizers carry the marks through, so afterwards
/// it is still known which bytes a user wrote and which are an answer.
struct MarkedText {
  std::string bytes;
  std::u16string marks;

  MarkedText() = default;
  explicit MarkedText(std::string_view text, Mark mark = 0)
      : bytes(text), marks(text.size(), mark) {}

  size_t size() const { return bytes.size(); }
  bool empty() const { return bytes.empty(); }

  void append(std::string_view text, Mark mark);
  void append(const MarkedText& text, size_t first = 0, size_t count = std::string::npos);
  MarkedText substr(size_t first, size_t count = std::string::npos) const;
  /// Those of a stretch, joined by a bitwise or.
  Mark marks_of(size_t first, size_t end) const;
};

}  // namespace nntrainer
