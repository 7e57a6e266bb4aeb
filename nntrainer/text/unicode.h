#pragma once

#include <functional>

#include "text/marked_text.h"

namespace nntrainer {

inline constexpr std::string_view kReplacementCharacter = "\xef\xbf\xbd";

struct Character {
  char32_t code;
  size_t bytes;
  bool valid;  // if not, it is one byte that stands for U+FFFD
};

Character character_at(std::string_view text, size_t position);
/// Of the character that ends at `position`, which is above 0.
size_t previous_character(std::string_view text, size_t position);
int64_t character_count(std::string_view text);
std::string utf8_of(char32_t code);
/// Throws, naming the byte, unless it is UTF-8.
void require_utf8_text(std::string_view text);

/// Removes from the front of `bytes` all but an unfinished character, and gives that as UTF-8, with
/// U+FFFD for what is broken. With `last`, nothing is left.
std::string take_whole_characters(std::string& bytes, bool last);

/// Turns CR and CRLF into LF. A text may arrive in pieces that part a CR from its LF.
class LineEnds {
 public:
  std::string plain(std::string_view text);

 private:
  bool after_return_ = false;
};

bool is_white_space(char32_t code);
/// Its general category, such as "Lu".
std::string_view category_of(char32_t code);

/// With `replace(code)` in place of each character, under that character's mark.
MarkedText map_characters(const MarkedText& text,
                          const std::function<std::string(char32_t)>& replace);
MarkedText to_lower(const MarkedText& text);
MarkedText to_upper(const MarkedText& text);
MarkedText strip(const MarkedText& text, bool left, bool right,
                 const std::function<bool(char32_t)>& removes = is_white_space);
/// `form` is NFC, NFD, NFKC or NFKD.
MarkedText normal_form(const MarkedText& text, std::string_view form);

}  // namespace nntrainer
