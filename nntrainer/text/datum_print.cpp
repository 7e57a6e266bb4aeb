#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "text/datum_json.h"
#include "text/unicode.h"

namespace nntrainer {
namespace {

std::string hexadecimal(std::string_view lead, char32_t code, int digits) {
  std::string text(lead);
  while (digits-- > 0) text += "0123456789abcdef"[code >> (4 * digits) & 15];
  return text;
}

std::string python_real(double number) {
  const double size = std::abs(number);
  const bool is_plain = size == 0 || (size >= 1e-4 && size < 1e16);
  char digits[32];
  const std::string text(
      digits, std::to_chars(digits, std::end(digits), number,
                            is_plain ? std::chars_format::fixed : std::chars_format::scientific)
                  .ptr);
  return is_plain && text.find('.') == std::string::npos ? text + ".0" : text;
}

/// Writes JSON, or else Python's `repr`.
class Printer {
 public:
  Printer(const JsonStyle& style, bool is_json) : style_(style), is_json_(is_json) {}

  MarkedText text;

  void print(const Datum& value, int64_t depth = 0) {
    if (std::ssize(text.bytes) > Datum::kMaxWeight) throw invalid("a value is too large to print");
    if (value.is_text()) return quote(value.marked());
    if (value.is_list()) {
      const Datum::List& items = value.items();
      return enclose("[]", items.size(), depth, [&](size_t k) { print(items[k], depth + 1); });
    }
    if (!value.is_object()) return text.append(scalar(value), 0);
    Datum::Members members = value.members();
    if (style_.sort_keys)
      std::ranges::sort(
          members, [](const auto& a, const auto& b) { return a.first.text() < b.first.text(); });
    enclose("{}", members.size(), depth, [&](size_t k) {
      const Datum& key = members[k].first;
      print(is_json_ && !key.is_text() ? Datum(scalar(key)) : key);
      text.append(style_.key_separator, 0);
      print(members[k].second, depth + 1);
    });
  }

 private:
  std::string scalar(const Datum& value) const {
    if (value.is(Datum::Kind::kNone)) return is_json_ ? "null" : "None";
    if (value.is(Datum::Kind::kBoolean) && is_json_) return value.is_true() ? "true" : "false";
    if (value.is(Datum::Kind::kBoolean)) return value.is_true() ? "True" : "False";
    if (value.is(Datum::Kind::kInteger)) return cat(value.integer());
    return python_real(value.real());
  }

  void enclose(std::string_view brackets, size_t count, int64_t depth,
               const std::function<void(size_t)>& item) {
    const auto new_line = [&](int64_t level) {
      if (style_.indent)
        text.append("\n" + std::string(level * std::clamp<int64_t>(*style_.indent, 0, 64), ' '), 0);
    };
    text.append(brackets.substr(0, 1), 0);
    for (size_t k = 0; k < count; ++k) {
      if (k > 0) text.append(style_.item_separator, 0);
      new_line(depth + 1);
      item(k);
    }
    if (count > 0) new_line(depth);
    text.append(brackets.substr(1), 0);
  }

  std::string escaped(char32_t code, char quote) const {
    const std::string_view special = is_json_ ? "\\\n\r\t\b\f" : "\\\n\r\t";
    if (code == static_cast<char32_t>(quote)) return {'\\', quote};
    if (const size_t k = special.find(static_cast<char>(code));
        code < 0x80 && k != std::string_view::npos)
      return {'\\', "\\nrtbf"[k]};
    if (!is_json_) {
      const bool prints =
          code == ' ' || (category_of(code)[0] != 'C' && category_of(code)[0] != 'Z');
      if (prints) return utf8_of(code);
      if (code < 0x100) return hexadecimal("\\x", code, 2);
      return code < 0x10000 ? hexadecimal("\\u", code, 4) : hexadecimal("\\U", code, 8);
    }
    if (code >= ' ' && (code < 0x7f || !style_.ascii)) return utf8_of(code);
    if (code < 0x10000) return hexadecimal("\\u", code, 4);
    return hexadecimal("\\u", 0xd7c0 + (code >> 10), 4) +
           hexadecimal("\\u", 0xdc00 + (code & 0x3ff), 4);
  }

  void quote(const MarkedText& inner) {
    const auto has = [&](char mark) { return inner.bytes.find(mark) != std::string::npos; };
    const char mark = is_json_ || (has('\'') && !has('"')) ? '"' : '\'';
    text.append(std::string_view(&mark, 1), 0);
    text.append(map_characters(inner, [&](char32_t code) { return escaped(code, mark); }));
    text.append(std::string_view(&mark, 1), 0);
  }

  const JsonStyle& style_;
  bool is_json_;
};

}  // namespace

MarkedText json_text(const Datum& value, const JsonStyle& style) {
  Printer printer(style, true);
  printer.print(value);
  return std::move(printer.text);
}

MarkedText python_text(const Datum& value) {
  if (value.is_text()) return value.marked();
  const JsonStyle style;
  Printer printer(style, false);
  if (!value.is(Datum::Kind::kUndefined)) printer.print(value);
  return std::move(printer.text);
}

}  // namespace nntrainer
