#include <algorithm>

#include "base/error.h"
#include "text/tokens/regex.h"
#include "text/tokens/steps.h"
#include "text/tokens/tokenizer_file.h"
#include "text/unicode.h"

namespace nntrainer {
namespace {

constexpr size_t kMostSteps = 32;
/// NFKC can make a text 11 times as long.
constexpr size_t kMostGrowth = 16;

void require_modest(size_t bytes, size_t before) {
  if (bytes > kMostGrowth * before + 256)
    throw invalid("the tokenizer's normalizer makes the text too long");
}

MarkedText replaced(const MarkedText& text, const Regex& pattern, const std::string& content) {
  MarkedText result;
  size_t done = 0;
  for (const Span& match : pattern.find_all(text.bytes)) {
    result.append(text, done, match.first - done);
    result.append(content, text.marks[match.first]);
    require_modest(result.size(), text.size());
    done = match.end;
  }
  result.append(text, done);
  return result;
}

MarkedText without_category(const MarkedText& text, std::string_view category) {
  return map_characters(text, [&](char32_t code) {
    return category_of(code).starts_with(category) ? "" : utf8_of(code);
  });
}

/// By BERT's own list of blocks.
bool is_chinese(char32_t code) {
  constexpr std::pair<char32_t, char32_t> kBlocks[] = {
      {0x4e00, 0x9fff},   {0x3400, 0x4dbf}, {0x20000, 0x2a6df}, {0x2a700, 0x2b81f},
      {0x2b920, 0x2ceaf}, {0xf900, 0xfaff}, {0x2f800, 0x2fa1f}};
  return std::ranges::any_of(
      kBlocks, [&](const auto& block) { return code >= block.first && code <= block.second; });
}

Normalizer bert_normalizer(const Datum& step) {
  const bool cleans = step["clean_text"].or_else(true).is_true();
  const bool parts_chinese = step["handle_chinese_chars"].or_else(true).is_true();
  const bool lowers = step["lowercase"].or_else(true).is_true();
  const bool strips = step["strip_accents"].or_else(lowers).is_true();
  return [=](MarkedText text, Lead /*lead*/) {
    text = map_characters(text, [&](char32_t code) -> std::string {
      const std::string_view category = category_of(code);
      const bool is_control =
          category[0] == 'C' && category != "Cn" && code != '\t' && code != '\n' && code != '\r';
      if (cleans && (is_control || code == 0xfffd)) return "";
      if (cleans && is_white_space(code)) return " ";
      return parts_chinese && is_chinese(code) ? cat(" ", utf8_of(code), " ") : utf8_of(code);
    });
    if (strips) text = without_category(normal_form(text, "NFD"), "Mn");
    return lowers ? to_lower(text) : text;
  };
}

Normalizer one_step(const std::string& type, const Datum& step) {
  if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD")
    return [type](const MarkedText& text, Lead) { return normal_form(text, type); };
  if (type == "Lowercase") return [](const MarkedText& text, Lead) { return to_lower(text); };
  if (type == "StripAccents")
    return [](const MarkedText& text, Lead) { return without_category(text, "M"); };
  if (type == "BertNormalizer") return bert_normalizer(step);
  if (type == "Strip") {
    return [step](const MarkedText& text, Lead lead) {
      return strip(text, step["strip_left"].is_true() && lead != Lead::kInside,
                   step["strip_right"].is_true());
    };
  }
  if (type == "Replace") {
    return [pattern = Regex::from_json(step["pattern"]), content = step["content"].text()](
               const MarkedText& text, Lead) { return replaced(text, pattern, content); };
  }
  if (type != "Prepend")
    throw Error(Code::kNotSupported, "the normalizer ", type, " is not supported");
  return [prefix = step["prepend"].text()](MarkedText text, Lead lead) {
    if (text.empty() || lead == Lead::kInside) return text;
    MarkedText result(prefix, text.marks[0]);
    result.append(text);
    return result;
  };
}

}  // namespace

Normalizer make_normalizer(const Datum& settings) {
  std::vector<Normalizer> steps;
  for_each_step(settings, "normalizers", [&](const std::string& type, const Datum& step) {
    if (steps.size() == kMostSteps) throw invalid("the normalizer has over ", kMostSteps, " steps");
    steps.push_back(one_step(type, step));
  });
  return [steps](MarkedText text, Lead lead) {
    const size_t before = text.size();
    for (const Normalizer& step : steps) {
      text = step(std::move(text), lead);
      require_modest(text.size(), before);
    }
    return text;
  };
}

}  // namespace nntrainer
