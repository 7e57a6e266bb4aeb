#include "text/tokens/tokenizer_file.h"

#include <array>
#include <utility>

#include "base/error.h"
#include "text/datum_json.h"
#include "text/unicode.h"

namespace nntrainer {
namespace {

struct ByteCharacters {
  ByteCharacters() {
    bytes.fill(-1);
    char32_t spare = 256;
    for (int byte = 0; byte < 256; ++byte) {
      const bool prints = (byte > ' ' && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
      const char32_t code = prints ? byte : spare++;
      characters[byte] = utf8_of(code);
      bytes[code] = byte;
    }
  }

  std::array<std::string, 256> characters;
  std::array<int, 512> bytes{};
};

const ByteCharacters& byte_characters() {
  static const ByteCharacters table;
  return table;
}

StringTable ordered_by_id(const StringTable& tokens, const std::vector<int32_t>& ids) {
  std::vector<int32_t> positions;
  for (size_t k = 0; k < ids.size(); ++k) {
    positions.resize(std::max<size_t>(positions.size(), ids[k] + 1), -1);
    if (std::exchange(positions[ids[k]], k) >= 0) throw invalid("two tokens have the id ", ids[k]);
  }
  StringTable ordered;
  for (const int32_t position : positions) ordered.push_back(position >= 0 ? tokens[position] : "");
  return ordered;
}

}  // namespace

void TokenizerFile::add_merge(std::string_view pair) {
  const size_t space = pair.find(' ', 1);
  if (space == std::string_view::npos)
    throw invalid("the merge ", pair.substr(0, 100), " is no pair");
  merges.push_back(pair.substr(0, space));
  merges.push_back(pair.substr(space + 1));
}

int32_t TokenizerFile::checked_id(int64_t id) {
  if (id < 0 || id >= kMostTokens)
    throw invalid("the id ", id, " is past the limit of ", kMostTokens);
  return static_cast<int32_t>(id);
}

TokenizerFile TokenizerFile::parse(std::string_view json) {
  TokenizerFile file;
  StringTable tokens;
  std::vector<int32_t> ids;
  const auto take_token = [&](const std::string& token, const std::string* text, int64_t id,
                              int depth) {
    if (text != nullptr || depth > 1) return;  // of a Unigram model, which is refused by its name
    ids.push_back(checked_id(id));
    tokens.push_back(token);
  };
  const auto take_merge = [&](const std::string& /*key*/, const std::string* text, int64_t /*id*/,
                              int depth) {
    if (text == nullptr) throw invalid("a merge holds a number");
    depth > 1 ? file.merges.push_back(*text) : file.add_merge(*text);
  };
  const Diversion diversions[] = {{{"model", "vocab"}, take_token},
                                  {{"model", "merges"}, take_merge}};
  file.steps = parse_json(json, diversions);
  if (file.merges.size() % 2 != 0) throw invalid("a merge is no pair");
  file.tokens = ordered_by_id(tokens, ids);
  return file;
}

std::string TokenizerFile::to_json() const {
  const auto quoted = [](std::string_view text) { return json_text(text).bytes; };
  const auto unclosed = [](const Datum& object) {
    std::string text = json_text(object).bytes;
    text.pop_back();
    return text;
  };
  std::string text =
      cat(unclosed(steps.with("model", {})),
          ", \"model\": ", unclosed(steps["model"].with("vocab", {}).with("merges", {})),
          ", \"vocab\": {");
  for (size_t id = 0; id < tokens.size(); ++id) {
    if (!tokens[id].empty())
      text += cat(text.ends_with('{') ? "" : ",", "\n", quoted(tokens[id]), ": ", id);
  }
  text += "}, \"merges\": [";
  for (size_t k = 0; k < merges.size(); k += 2)
    text += cat(k == 0 ? "" : ",", "\n[", quoted(merges[k]), ", ", quoted(merges[k + 1]), "]");
  return text + "]}}\n";
}

void for_each_step(const Datum& step, std::string_view list,
                   const std::function<void(const std::string& type, const Datum& step)>& visit) {
  if (!step.is_given()) return;
  const Datum type = step["type"];
  if (type != "Sequence") return visit(type.text(), step);
  const Datum steps = step[list];
  for (const Datum& each : steps.items()) for_each_step(each, list, visit);
}

std::string_view character_for_byte(unsigned char byte) {
  return byte_characters().characters[byte];
}

std::string bytes_of_characters(std::string_view token) {
  const auto& table = byte_characters().bytes;
  std::string bytes;
  for (size_t at = 0; at < token.size(); at += character_at(token, at).bytes) {
    const char32_t code = character_at(token, at).code;
    if (code >= table.size() || table[code] < 0) return std::string(token);
    bytes += static_cast<char>(table[code]);
  }
  return bytes;
}

std::string fallback_token(unsigned char byte) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  return cat("<0x", kDigits[byte >> 4], kDigits[byte & 15], ">");
}

}  // namespace nntrainer
