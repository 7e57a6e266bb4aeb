#include "text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <memory>

#include "base/error.h"

namespace nntrainer {
namespace {

// Putting combining marks in order takes time in the square of their run's length.
constexpr int kMostCombiningMarks = 1000;

const utf8proc_uint8_t* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

bool is_continuation(char byte) { return (byte & 0xc0) == 0x80; }

/// How many bytes at the front of `text` could start a character.
size_t valid_prefix(std::string_view text) {
  size_t length = 0;
  for (; length < std::min<size_t>(text.size(), 3); ++length) {
    const auto completes = [&](char filler) {
      const Character whole =
          character_at(std::string(text.substr(0, length + 1)).append(3, filler), 0);
      return whole.valid && whole.bytes > length + 1;
    };
    if (!completes('\x80') && !completes('\xbf')) break;
  }
  return length;
}

std::string normalized(std::string_view text, std::string_view form) {
  const int options = UTF8PROC_STABLE |
                      (form.ends_with('C') ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) |
                      (form.starts_with("NFK") ? UTF8PROC_COMPAT : 0);
  utf8proc_uint8_t* result = nullptr;
  const auto length = utf8proc_map(unsigned_bytes(text), std::ssize(text), &result,
                                   static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, void (*)(void*)> owner(result, std::free);
  if (length < 0) throw invalid("the text cannot be normalised: ", utf8proc_errmsg(length));
  return {reinterpret_cast<const char*>(result), static_cast<size_t>(length)};
}

void require_few_combining_marks(std::string_view text) {
  int run = 0;
  for (size_t at = 0; at < text.size();) {
    const Character next = character_at(text, at);
    run = category_of(next.code).starts_with('M') ? run + 1 : 0;
    if (run > kMostCombiningMarks)
      throw invalid("a letter has over ", kMostCombiningMarks, " combining marks");
    at += next.bytes;
  }
}

}  // namespace

Character character_at(std::string_view text, size_t position) {
  if (static_cast<unsigned char>(text[position]) < 0x80)
    return {static_cast<char32_t>(text[position]), 1, true};
  const std::string_view rest = text.substr(position, 4);
  utf8proc_int32_t code = 0;
  const auto bytes = utf8proc_iterate(unsigned_bytes(rest), std::ssize(rest), &code);
  if (bytes <= 0) return {0xfffd, 1, false};
  return {static_cast<char32_t>(code), static_cast<size_t>(bytes), true};
}

size_t previous_character(std::string_view text, size_t position) {
  do {
    --position;
  } while (position > 0 && is_continuation(text[position]));
  return position;
}

int64_t character_count(std::string_view text) {
  return std::ssize(text) - std::ranges::count_if(text, is_continuation);
}

std::string utf8_of(char32_t code) {
  utf8proc_uint8_t bytes[4];
  const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes);
  return {reinterpret_cast<const char*>(bytes), static_cast<size_t>(length)};
}

void require_utf8_text(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const Character next = character_at(text, at);
    if (!next.valid) throw invalid("the text is not UTF-8 at its byte ", at + 1);
    at += next.bytes;
  }
}

std::string take_whole_characters(std::string& bytes, bool last) {
  std::string text;
  size_t at = 0;
  while (at < bytes.size()) {
    const Character next = character_at(bytes, at);
    const size_t length =
        next.valid ? next.bytes : valid_prefix(std::string_view(bytes).substr(at));
    if (!next.valid && !last && at + length == bytes.size()) break;
    text += next.valid ? std::string_view(bytes).substr(at, length) : kReplacementCharacter;
    at += std::max<size_t>(length, 1);
  }
  bytes.erase(0, at);
  return text;
}

std::string LineEnds::plain(std::string_view text) {
  std::string result;
  for (const char byte : text) {
    if (byte != '\n' || !after_return_) result += byte == '\r' ? '\n' : byte;
    after_return_ = byte == '\r';
  }
  return result;
}

bool is_white_space(char32_t code) {
  return (code >= '\t' && code <= '\r') || code == 0x85 || category_of(code).starts_with('Z');
}

std::string_view category_of(char32_t code) {
  return utf8proc_category_string(static_cast<utf8proc_int32_t>(code));
}

MarkedText map_characters(const MarkedText& text,
                          const std::function<std::string(char32_t)>& replace) {
  MarkedText result;
  for (size_t at = 0; at < text.size();) {
    const Character next = character_at(text.bytes, at);
    result.append(replace(next.code), text.marks[at]);
    at += next.bytes;
  }
  return result;
}

MarkedText to_lower(const MarkedText& text) {
  return map_characters(text, [](char32_t code) {
    // The one letter whose lower case is two characters.
    return code == 0x130 ? "i\xcc\x87"
                         : utf8_of(utf8proc_tolower(static_cast<utf8proc_int32_t>(code)));
  });
}

MarkedText to_upper(const MarkedText& text) {
  return map_characters(text, [](char32_t code) {
    return code == 0xdf ? "SS" : utf8_of(utf8proc_toupper(static_cast<utf8proc_int32_t>(code)));
  });
}

MarkedText strip(const MarkedText& text, bool left, bool right,
                 const std::function<bool(char32_t)>& removes) {
  size_t first = 0;
  size_t end = text.size();
  while (left && first < end && removes(character_at(text.bytes, first).code))
    first += character_at(text.bytes, first).bytes;
  while (right && first < end &&
         removes(character_at(text.bytes, previous_character(text.bytes, end)).code))
    end = previous_character(text.bytes, end);
  return text.substr(first, end - first);
}

MarkedText normal_form(const MarkedText& text, std::string_view form) {
  if (std::ranges::all_of(text.bytes, [](unsigned char byte) { return byte < 0x80; })) return text;
  require_few_combining_marks(text.bytes);
  MarkedText result;
  for (size_t first = 0, end = 0; first < text.size(); first = end) {
    end = std::min(text.marks.find_first_not_of(text.marks[first], first), text.size());
    // A combining mark stays with its letter, and takes that letter's mark.
    while (end < text.size() && category_of(character_at(text.bytes, end).code).starts_with('M'))
      end += character_at(text.bytes, end).bytes;
    result.append(normalized(std::string_view(text.bytes).substr(first, end - first), form),
                  text.marks[first]);
  }
  return result;
}

}  // namespace nntrainer
