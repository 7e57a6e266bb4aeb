#include <set>

#include "base/error.h"
#include "text/tokens/regex.h"
#include "text/tokens/steps.h"
#include "text/tokens/tokenizer_file.h"
#include "text/unicode.h"

namespace nntrainer {
namespace {

constexpr size_t kMostSteps = 32;
constexpr std::string_view kPunctuation = R"([\p{P}!-/:-@\[-`{-~])";

/// What becomes of the matches, or with `invert` of what lies between them.
class Splitter {
 public:
  Splitter(Regex pattern, const std::string& behavior, bool invert = false)
      : pattern_(std::move(pattern)), behavior_(behavior), invert_(invert) {
    if (behavior != "Removed" && behavior != "Isolated" && behavior != "Contiguous" &&
        behavior != "MergedWithPrevious" && behavior != "MergedWithNext") {
      throw Error(Code::kNotSupported, "the split behavior ", behavior, " is not supported");
    }
  }

  Words operator()(const MarkedText& text, Lead /*lead*/) const {
    Words words;
    bool was_match = false;
    const auto add = [&](size_t first, size_t end, bool is_match) {
      if (first == end || (is_match && behavior_ == "Removed")) return;
      const bool joins = behavior_ == "Contiguous" ? is_match == was_match
                         : behavior_ == "MergedWithPrevious"
                             ? is_match && !was_match
                             : behavior_ == "MergedWithNext" && was_match && !is_match;
      if (!joins || words.empty()) words.emplace_back();
      words.back().append(text, first, end - first);
      was_match = is_match;
    };
    size_t done = 0;
    for (const Span& match : pattern_.find_all(text.bytes)) {
      add(done, match.first, invert_);
      add(match.first, match.end, !invert_);
      done = match.end;
    }
    add(done, text.size(), invert_);
    return words;
  }

 private:
  Regex pattern_;
  std::string behavior_;
  bool invert_;
};

Words one_word(MarkedText text) {
  Words words;
  words.push_back(std::move(text));
  return words;
}

MarkedText with_prefix(const MarkedText& text, std::string_view prefix) {
  MarkedText result(text.bytes.starts_with(prefix) ? "" : prefix, text.marks[0]);
  result.append(text);
  return result;
}

PreTokenizer byte_level(const Datum& step) {
  const bool adds_space = step["add_prefix_space"].or_else(true).is_true();
  const bool splits = step["use_regex"].or_else(true).is_true();
  return [=, split = Splitter(Regex(kByteLevelPattern), "Isolated")](MarkedText text, Lead lead) {
    if (adds_space && lead != Lead::kInside) text = with_prefix(text, " ");
    Words words = splits ? split(text, lead) : one_word(std::move(text));
    for (MarkedText& word : words) {
      MarkedText characters;
      for (size_t k = 0; k < word.size(); ++k)
        characters.append(character_for_byte(word.bytes[k]), word.marks[k]);
      word = std::move(characters);
    }
    return words;
  };
}

PreTokenizer metaspace(const Datum& step) {
  const std::string space = step["replacement"].text();
  if (space.empty() || space.size() > 4)
    throw invalid("Metaspace's replacement is not one character");
  const std::string scheme = prepend_scheme(step);
  const bool splits = step["split"].or_else(true).is_true();
  return [=, split = Splitter(Regex(space, true), "MergedWithNext")](MarkedText text, Lead lead) {
    text = map_characters(text, [&](char32_t code) { return code == ' ' ? space : utf8_of(code); });
    if ((scheme == "always" && lead != Lead::kInside) ||
        (scheme == "first" && lead == Lead::kStart))
      text = with_prefix(text, space);
    return splits ? split(text, lead) : one_word(std::move(text));
  };
}

PreTokenizer one_step(const std::string& type, const Datum& step) {
  if (type == "ByteLevel") return byte_level(step);
  if (type == "Metaspace") return metaspace(step);
  if (type == "Split")
    return Splitter(Regex::from_json(step["pattern"]), step["behavior"].text(),
                    step["invert"].is_true());
  if (type == "Digits")
    return Splitter(Regex(R"(\p{N})"),
                    step["individual_digits"].is_true() ? "Isolated" : "Contiguous");
  if (type == "Punctuation")
    return Splitter(Regex(kPunctuation), step["behavior"].or_else("Isolated").text());
  if (type == "WhitespaceSplit") return Splitter(Regex(R"(\s)"), "Removed");
  if (type == "BertPreTokenizer")
    return Splitter(Regex(cat(kPunctuation, R"(|[^\s)", kPunctuation.substr(1), "+")), "Removed",
                    true);
  if (type != "Whitespace")
    throw Error(Code::kNotSupported, "the pre-tokenizer ", type, " is not supported");
  const std::string letters = R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control})";
  return Splitter(Regex(cat("[", letters, R"(]+|[^\s)", letters, "]+")), "Removed", true);
}

}  // namespace

std::string prepend_scheme(const Datum& step) {
  return step["prepend_scheme"]
      .or_else(step["add_prefix_space"].or_else(true).is_true() ? "always" : "never")
      .text();
}

PreTokenizer make_pre_tokenizer(const Datum& settings) {
  std::vector<PreTokenizer> steps;
  std::set<std::string> growing;
  for_each_step(settings, "pretokenizers", [&](const std::string& type, const Datum& step) {
    if (steps.size() == kMostSteps)
      throw invalid("the pre-tokenizer has over ", kMostSteps, " steps");
    if ((type == "ByteLevel" || type == "Metaspace") && !growing.insert(type).second)
      throw invalid("the pre-tokenizer has ", type, " twice");
    steps.push_back(one_step(type, step));
  });
  return [steps](MarkedText text, Lead lead) {
    Words words = text.empty() ? Words() : one_word(std::move(text));
    for (const PreTokenizer& step : steps) {
      Words finer;
      for (MarkedText& word : words) {
        const Lead before = &word == words.data() ? lead : Lead::kAfterToken;
        for (MarkedText& part : step(std::move(word), before)) finer.push_back(std::move(part));
      }
      words = std::move(finer);
    }
    return words;
  };
}

}  // namespace nntrainer
