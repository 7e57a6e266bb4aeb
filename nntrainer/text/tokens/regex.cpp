#include "text/tokens/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/error.h"

namespace nntrainer {
namespace {

constexpr uint32_t kMostBacktrackingKib = 64 << 10;

PCRE2_SPTR units(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

std::string message_of(int error) {
  PCRE2_UCHAR text[128]{};
  pcre2_get_error_message(error, text, sizeof text);
  return reinterpret_cast<const char*>(text);
}

/// PCRE2's \s also matches U+180E, which Unicode and Oniguruma no longer count as a space.
std::string with_unicode_spaces(std::string_view pattern) {
  std::string text;
  for (size_t k = 0; k < pattern.size();) {
    const std::string_view next = pattern.substr(k, pattern[k] == '\\' ? 2 : 1);
    text += next == "\\s" ? "\\p{White_Space}" : next == "\\S" ? "\\P{White_Space}" : next;
    k += next.size();
  }
  return text;
}

}  // namespace

Regex::Regex(std::string_view pattern, bool is_literal) {
  const std::string text = is_literal ? std::string(pattern) : with_unicode_spaces(pattern);
  const uint32_t options =
      is_literal ? PCRE2_LITERAL : PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C;
  int error = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(
      pcre2_compile(units(text), text.size(), options | PCRE2_UTF, &error, &offset, nullptr),
      pcre2_code_free);
  if (!code_)
    throw invalid("the pattern ", pattern.substr(0, 200), " cannot be used: ", message_of(error));
}

Regex Regex::from_json(const Datum& pattern) {
  return Regex(pattern["String"].or_else(pattern["Regex"]).text(), pattern["String"].is_given());
}

std::vector<Span> Regex::find_all(std::string_view text) const {
  static const std::shared_ptr<pcre2_match_context> limits = [] {
    std::shared_ptr<pcre2_match_context> context(pcre2_match_context_create(nullptr),
                                                 pcre2_match_context_free);
    if (!context) throw std::bad_alloc();
    pcre2_set_heap_limit(context.get(), kMostBacktrackingKib);
    return context;
  }();
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  if (!match) throw std::bad_alloc();
  const PCRE2_SIZE* found = pcre2_get_ovector_pointer(match.get());
  std::vector<Span> all;
  for (size_t at = 0; at < text.size(); at = found[1]) {
    const int result =
        pcre2_match(static_cast<const pcre2_code*>(code_.get()), units(text), text.size(), at,
                    PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), limits.get());
    if (result == PCRE2_ERROR_NOMATCH) break;
    if (result < 0)
      throw invalid("the tokenizer's pattern fails on this text: ", message_of(result));
    if (found[0] < at || found[1] <= found[0])
      throw invalid("the tokenizer's pattern does not move forward");
    all.push_back({found[0], found[1]});
  }
  return all;
}

}  // namespace nntrainer
