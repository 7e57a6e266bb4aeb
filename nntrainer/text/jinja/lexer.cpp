#include "text/jinja/lexer.h"

#include <algorithm>
#include <charconv>

#include "base/keys/properties.h"
#include "text/unicode.h"

namespace nntrainer::jinja {
namespace {

using Kind = Token::Kind;

constexpr std::string_view kBlanks = " \t\n\v\f";
constexpr std::string_view kLinePrefix = "line ";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_name_part(char c) {
  return is_digit(c) || c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z');
}

/// With one kind of line end, and without the last.
std::string with_plain_lines(std::string_view source) {
  std::string text = LineEnds().plain(source);
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(with_plain_lines(source)) {}

  std::vector<Token> run() {
    try {
      while (read_text()) read_tag();
    } catch (const Error& error) {
      throw at_line(error, line());
    }
    add(Kind::kEnd);
    return std::move(tokens_);
  }

 private:
  std::string_view rest() const { return std::string_view(source_).substr(at_); }
  char peek(size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
  }
  void skip_blanks() { at_ = std::min(source_.find_first_not_of(kBlanks, at_), source_.size()); }
  bool accept(std::string_view text) {
    if (!rest().starts_with(text)) return false;
    at_ += text.size();
    return true;
  }
  int line() {
    for (; counted_ < at_; ++counted_) line_ += source_[counted_] == '\n' ? 1 : 0;
    return line_;
  }
  void add(Kind kind, std::string text = {}, Datum value = {}) {
    tokens_.push_back({kind, std::move(text), std::move(value), line()});
  }

  /// Up to the next tag. Returns whether there is one.
  bool read_text() {
    const size_t first = at_;
    while (at_ < source_.size() &&
           (peek() != '{' || (peek(1) != '{' && peek(1) != '%' && peek(1) != '#')))
      ++at_;
    const bool has_tag = at_ < source_.size();
    size_t end = at_;
    if (has_tag && peek(2) == '-') {
      while (end > first && kBlanks.find(source_[end - 1]) != std::string_view::npos) --end;
    } else if (has_tag && peek(1) != '{' && peek(2) != '+') {
      while (end > first && (source_[end - 1] == ' ' || source_[end - 1] == '\t')) --end;
      if (end > 0 && source_[end - 1] != '\n') end = at_;
    }
    if (end > first) add(Kind::kText, {}, source_.substr(first, end - first));
    return has_tag;
  }

  void read_tag() {
    const char kind = peek(1);
    at_ += peek(2) == '-' || peek(2) == '+' ? 3 : 2;
    const std::string end = {kind == '{' ? '}' : kind, '}'};
    if (kind == '#') {
      for (; !close(end); ++at_) {
        if (at_ == source_.size()) throw invalid("a comment is never closed");
      }
      return;
    }
    add(kind == '{' ? Kind::kOpenOutput : Kind::kOpenStatement);
    braces_ = 0;
    for (skip_blanks(); braces_ > 0 || !close(end); skip_blanks()) read_token();
    add(Kind::kClose);
  }

  bool close(const std::string& end) {
    const char sign = peek();
    const bool is_signed = (sign == '-' || sign == '+') && rest().substr(1).starts_with(end);
    if (is_signed) ++at_;
    if (!accept(end)) return false;
    if (is_signed && sign == '-') skip_blanks();
    if (!is_signed && end != "}}") accept("\n");
    return true;
  }

  void read_token() {
    if (at_ == source_.size()) throw invalid("a tag is never closed");
    if (peek() == '"' || peek() == '\'') return read_string();
    if (is_digit(peek())) return read_number();
    const size_t first = at_;
    while (is_name_part(peek())) ++at_;
    if (at_ > first) return add(Kind::kName, source_.substr(first, at_ - first));
    for (const char* pair : {"==", "!=", "<=", ">=", "//", "**"}) {
      if (accept(pair)) return add(Kind::kOperator, pair);
    }
    const char mark = peek();
    if (std::string_view("+-*/%~<>=()[]{}.,:|").find(mark) == std::string_view::npos)
      throw invalid("the character ", rest().substr(0, character_at(rest(), 0).bytes),
                    " is out of place");
    braces_ += mark == '{' ? 1 : mark == '}' ? -1 : 0;
    ++at_;
    add(Kind::kOperator, {mark});
  }

  void read_number() {
    const size_t first = at_;
    while (is_digit(peek())) ++at_;
    // In a.0.1 the digits are indices.
    const bool is_real = peek() == '.' && is_digit(peek(1)) && source_[first - 1] != '.';
    for (at_ += is_real ? 1 : 0; is_digit(peek());) ++at_;
    const std::string digits = source_.substr(first, at_ - first);
    add(Kind::kLiteral, {}, is_real ? Datum(parse_real(digits)) : Datum(parse_integer(digits)));
  }

  void read_string() {
    std::string text;
    for (const char quote = source_[at_++]; !accept({&quote, 1});) {
      if (at_ == source_.size()) throw invalid("a string is never closed");
      text += accept("\\") ? read_escape() : std::string{source_[at_++]};
    }
    add(Kind::kLiteral, {}, text);
  }

  std::string read_escape() {
    if (accept("\n")) return {};
    if (const size_t k = std::string_view("\\'\"nrtabfv0").find(peek());
        k != std::string_view::npos) {
      ++at_;
      return {"\\'\"\n\r\t\a\b\f\v"[k]};
    }
    const size_t digits = accept("x") ? 2 : accept("u") ? 4 : accept("U") ? 8 : 0;
    if (digits == 0) return "\\";
    const std::string_view hex = rest().substr(0, digits);
    uint32_t code = 0;
    const char* end = std::from_chars(hex.begin(), hex.end(), code, 16).ptr;
    if (hex.size() < digits || end != hex.end() || code > 0x10ffff ||
        (code >= 0xd800 && code < 0xe000))
      throw invalid("an escape in a string is no character");
    at_ += digits;
    return utf8_of(code);
  }

  std::string source_;
  size_t at_ = 0;
  size_t counted_ = 0;
  int line_ = 1;
  int braces_ = 0;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> split_tokens(std::string_view source) { return Lexer(source).run(); }

Error at_line(const Error& error, int line) {
  if (std::string_view(error.what()).starts_with(kLinePrefix)) return error;
  return Error(error.code(), kLinePrefix, line, " of the chat template: ", error.what());
}

}  // namespace nntrainer::jinja
