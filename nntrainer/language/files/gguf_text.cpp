#include "language/files/gguf_text.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/error.h"
#include "text/datum_json.h"
#include "text/unicode.h"

namespace nntrainer::language {
namespace {

using enum GgufType;
using Members = Datum::Members;

enum TokenType : int { kNormal = 1, kUnknown, kControl, kUserDefined, kUnused, kByte };

constexpr size_t kLongestToken = 1024;
constexpr std::pair<const char*, const char*> kNamedTokens[] = {
    {"bos_token", "bos"}, {"eos_token", "eos"}, {"unk_token", "unknown"}, {"pad_token", "padding"}};

/// A GGUF file only names how a byte-level tokenizer splits words.
struct Splitting {
  std::string_view names;  // ours is the first
  std::string_view pattern;
  bool splits_digits_first = false;
  bool is_like_llama3 = false;  // it takes whole words from the vocabulary, and adds a start token
  bool composes = false;        // to NFC
};

constexpr Splitting kSplittings[] = {
    {"gpt-2 phi-2 mpt olmo", kByteLevelPattern},
    {"smollm starcoder refact command-r codeshell exaone minerva-7b", kByteLevelPattern, true},
    {"llama-bpe llama3 llama-v3 falcon3",
     R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)",
     false, true},
    {"smaug-bpe dbrx",
     R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)"},
    {"qwen2 deepseek-r1-qwen",
     R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)",
     false, false, true},
    {"tekken",
     R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+)"
     R"([\p{Ll}\p{Lm}\p{Lo}\p{M}]*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)",
     false, true},
};

std::string key_of(std::string_view name) { return cat("tokenizer.ggml.", name); }

Datum byte_level_step() {
  return parse_json(
      R"({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false})");
}

const Splitting& splitting_named(const std::string& name) {
  for (const Splitting& splitting : kSplittings) {
    if (std::ranges::count(split(splitting.names, ' '), name) > 0) return splitting;
  }
  throw Error(Code::kNotSupported, "tokenizer.ggml.pre = ", name.substr(0, 100),
              " is not supported");
}

Datum byte_level_steps(const Splitting& splitting) {
  Datum::List steps;
  if (splitting.splits_digits_first)
    steps.emplace_back(Members{{"type", "Digits"}, {"individual_digits", true}});
  steps.emplace_back(Members{{"type", "Split"},
                             {"pattern", Members{{"Regex", splitting.pattern}}},
                             {"behavior", "Isolated"},
                             {"invert", false}});
  steps.push_back(byte_level_step());
  return Members{{"normalizer", splitting.composes ? Datum(Members{{"type", "NFC"}}) : nullptr},
                 {"pre_tokenizer", Members{{"type", "Sequence"}, {"pretokenizers", steps}}},
                 {"decoder", byte_level_step()},
                 {"model", Members{{"type", "BPE"}, {"ignore_merges", splitting.is_like_llama3}}}};
}

Datum sentence_piece_steps(bool adds_space) {
  return parse_json(cat(
      R"({"normalizer": {"type": "Sequence", "normalizers": [)",
      adds_space ? R"({"type": "Prepend", "prepend": "\u2581"},)" : "",
      R"({"type": "Replace", "pattern": {"String": " "}, "content": "\u2581"}]}, "pre_tokenizer": null,
      "model": {"type": "BPE", "byte_fallback": true, "fuse_unk": true},
      "decoder": {"type": "Sequence", "decoders": [{"type": "Replace", "pattern": {"String": "\u2581"}, "content": " "},
                                                   {"type": "ByteFallback"}, {"type": "Fuse"})",
      adds_space ? R"(, {"type": "Strip", "content": " ", "start": 1, "stop": 0})" : "", "]}}"));
}

/// SentencePiece joins any two neighbours that make a token, the one with the highest score first.
void add_merges_by_score(const GgufFile& file, const std::vector<int64_t>& types,
                         TokenizerFile& tokenizer) {
  std::vector<std::pair<float, int32_t>> order;
  file.for_each_item(key_of("scores"), [&](const Datum& score) {
    if (order.size() == types.size() || std::isnan(score.real()))
      throw invalid(key_of("scores"), " is damaged");
    order.emplace_back(static_cast<float>(-score.real()), order.size());
  });
  std::ranges::sort(order);
  std::unordered_map<std::string_view, int32_t> ids;
  for (const auto& [score, id] : order) {
    if (types[id] == kNormal) ids.emplace(tokenizer.tokens[id], id);
  }
  for (const auto& [score, id] : order) {
    const std::string_view token = tokenizer.tokens[id];
    for (size_t cut = 1; types[id] == kNormal && cut < token.size(); ++cut) {
      if (!ids.contains(token.substr(0, cut)) || !ids.contains(token.substr(cut))) continue;
      if (tokenizer.merges.size() > 32 * types.size())
        throw invalid("the tokens make too many merges");
      tokenizer.merges.push_back(token.substr(0, cut));
      tokenizer.merges.push_back(token.substr(cut));
    }
  }
}

Datum added_tokens(const StringTable& tokens, const std::vector<int64_t>& types) {
  const Datum plain =
      Members{{"single_word", false}, {"lstrip", false}, {"rstrip", false}, {"normalized", false}};
  Datum::List all;
  for (int64_t id = 0; id < std::ssize(types); ++id) {
    if (types[id] != kUnknown && types[id] != kControl && types[id] != kUserDefined) continue;
    if (all.size() == 1 << 16) throw invalid("there are over ", all.size(), " added tokens");
    all.push_back(plain.with("id", id)
                      .with("content", tokens[id])
                      .with("special", types[id] != kUserDefined));
  }
  return all;
}

Datum start_token_processor(const Datum& token, const Datum& id) {
  const Datum start = Members{{"SpecialToken", Members{{"id", token}, {"type_id", 0}}}};
  const auto text = [](const char* name) {
    return Members{{"Sequence", Members{{"id", name}, {"type_id", 0}}}};
  };
  const Datum entry =
      Members{{"id", token}, {"ids", Datum::List{id}}, {"tokens", Datum::List{token}}};
  return Members{{"type", "TemplateProcessing"},
                 {"single", Datum::List{start, text("A")}},
                 {"pair", Datum::List{start, text("A"), start, text("B")}},
                 {"special_tokens", Members{{token, entry}}}};
}

/// Its name in llama.cpp.
std::string splitting_of(const Tokenizer& tokenizer) {
  std::vector<std::string> found;
  for_each_step(
      tokenizer.file().steps["pre_tokenizer"], "pretokenizers",
      [&](const std::string& type, const Datum& step) {
        if (type == "ByteLevel" && step["add_prefix_space"] == false) {
          if (step["use_regex"] != false) found.emplace_back(kByteLevelPattern);
        } else if (type == "Split" && step["behavior"] == "Isolated" &&
                   step["pattern"]["Regex"].is_text()) {
          found.push_back(step["pattern"]["Regex"].text());
        } else {
          found.push_back(type == "Digits" && step["individual_digits"].is_true() ? "" : type);
        }
      });
  const bool takes_whole_words = tokenizer.file().steps["model"]["ignore_merges"].is_true();
  std::string name;
  for (const Splitting& splitting : kSplittings) {
    std::vector<std::string> wanted(splitting.splits_digits_first ? 1 : 0);
    wanted.emplace_back(splitting.pattern);
    if (found == wanted && (name.empty() || splitting.is_like_llama3 == takes_whole_words))
      name = split(splitting.names, ' ').front();
  }
  if (!name.empty()) return name;
  throw Error(
      Code::kNotSupported,
      "llama.cpp has no name for how this tokenizer splits words; export the model as a folder");
}

void describe_merges(const Tokenizer& tokenizer, int64_t vocabulary, GgufWriter& file) {
  const StringTable& merges = tokenizer.file().merges;
  const int64_t count = std::ssize(merges) / 2;
  file.set(key_of("model"), kString, tokenizer.is_byte_level() ? "gpt2" : "llama");
  file.set(key_of("pre"), kString, tokenizer.is_byte_level() ? splitting_of(tokenizer) : "default");
  if (tokenizer.is_byte_level())
    return file.set_array(key_of("merges"), kString, count,
                          [&](int64_t k) { return cat(merges[2 * k], " ", merges[2 * k + 1]); });
  if (!tokenizer.file().steps["model"]["byte_fallback"].is_true())
    throw Error(Code::kNotSupported,
                "llama.cpp needs a byte-level tokenizer or one with byte fallback; export the "
                "model as a folder");
  std::unordered_map<std::string, int64_t> ranks;
  for (int64_t k = 0; k < count; ++k) ranks.emplace(cat(merges[2 * k], merges[2 * k + 1]), k);
  file.set_array(key_of("scores"), kF32, vocabulary, [&](int64_t id) {
    const auto found = ranks.find(std::string(tokenizer.token(static_cast<int32_t>(id))));
    return -(found != ranks.end() ? found->second : count);
  });
  file.set(key_of("add_space_prefix"), kBool, tokenizer.adds_space());
}

TokenType type_of(const Tokenizer& tokenizer, int32_t id) {
  const std::string_view token = tokenizer.token(id);
  if (token.empty()) return kUnused;
  if (!tokenizer.is_byte_level() && token.size() == 6 && tokenizer.bytes_of(id).size() == 1)
    return kByte;
  if (tokenizer.file().steps["model"]["unk_token"] == token && !tokenizer.is_byte_level())
    return kUnknown;
  if (tokenizer.added(id) == nullptr) return kNormal;
  return tokenizer.added(id)->special ? kControl : kUserDefined;
}

}  // namespace

TextFiles read_gguf_text(const GgufFile& file) {
  TextFiles text;
  TokenizerFile& tokenizer = text.tokenizer;
  const std::string model = file[key_of("model")].text();
  if (model != "gpt2" && model != "llama")
    throw Error(Code::kNotSupported, "tokenizer.ggml.model = ", model.substr(0, 100),
                " is not supported, only gpt2 and llama");
  file.for_each_item(key_of("tokens"), [&](const Datum& token) {
    if (std::ssize(tokenizer.tokens) == TokenizerFile::kMostTokens ||
        token.text().size() > kLongestToken)
      throw invalid("the tokens are past the limit of ", TokenizerFile::kMostTokens, ", or of ",
                    kLongestToken, " bytes each");
    require_utf8_text(token.text());
    tokenizer.tokens.push_back(token.text());
  });
  std::vector<int64_t> types;
  if (file.has(key_of("token_type"))) {
    file.for_each_item(key_of("token_type"), [&](const Datum& type) {
      if (types.size() < tokenizer.tokens.size()) types.push_back(type.integer());
    });
  }
  types.resize(tokenizer.tokens.size(), kNormal);
  const auto id_of = [&](const char* name) {
    const Datum id = file[key_of(cat(name, "_token_id"))];
    return id.is_given() && id.integer() >= 0 && id.integer() < std::ssize(types) ? id : Datum();
  };
  for (const auto& [key, name] : kNamedTokens) {
    if (id_of(name).is_given())
      text.settings = text.settings.with(key, tokenizer.tokens[id_of(name).integer()]);
  }
  for (const char* name : {"eos", "eot", "eom"}) {
    if (id_of(name).is_given())
      text.stop_tokens.push_back(static_cast<int32_t>(id_of(name).integer()));
  }
  text.settings = text.settings.with("chat_template", file["tokenizer.chat_template"]);

  bool adds_start = true;
  if (model == "gpt2") {
    const Splitting& splitting = splitting_named(file[key_of("pre")].text());
    adds_start = splitting.is_like_llama3;
    tokenizer.steps = byte_level_steps(splitting);
    file.for_each_item(key_of("merges"),
                       [&](const Datum& pair) { tokenizer.add_merge(pair.text()); });
  } else {
    tokenizer.steps =
        sentence_piece_steps(file[key_of("add_space_prefix")].or_else(true).is_true());
    tokenizer.steps = tokenizer.steps.with(
        "model", tokenizer.steps["model"].with("unk_token", text.settings["unk_token"]));
    add_merges_by_score(file, types, tokenizer);
  }
  adds_start =
      file[key_of("add_bos_token")].or_else(adds_start).is_true() && id_of("bos").is_given();
  tokenizer.steps =
      tokenizer.steps.with("version", "1.0")
          .with("added_tokens", added_tokens(tokenizer.tokens, types))
          .with("post_processor",
                adds_start ? start_token_processor(text.settings["bos_token"], id_of("bos"))
                           : nullptr);
  return text;
}

void describe_text(const Tokenizer& tokenizer, const Datum& settings,
                   const std::vector<int32_t>& stop_tokens, int64_t vocabulary, GgufWriter& file) {
  describe_merges(tokenizer, vocabulary, file);
  file.set_array(key_of("tokens"), kString, vocabulary, [&](int64_t id) {
    const std::string_view token = tokenizer.token(static_cast<int32_t>(id));
    return token.empty() ? cat("[PAD", id, "]") : std::string(token);
  });
  file.set_array(key_of("token_type"), kI32, vocabulary,
                 [&](int64_t id) { return int{type_of(tokenizer, static_cast<int32_t>(id))}; });
  const auto set_id = [&](const char* name, int32_t id) {
    file.set(key_of(cat(name, "_token_id")), kU32, id);
  };
  for (const auto& [key, name] : kNamedTokens) {
    if (settings[key].is_text() && tokenizer.find(settings[key].text()) >= 0)
      set_id(name, tokenizer.find(settings[key].text()));
  }
  const char* const kStops[] = {"eos", "eot", "eom"};
  for (size_t k = 0; k < std::min(stop_tokens.size(), std::size(kStops)); ++k)
    set_id(kStops[k], stop_tokens[k]);
  if (!tokenizer.prefix().empty()) set_id("bos", tokenizer.prefix().front());
  file.set(key_of("add_bos_token"), kBool, !tokenizer.prefix().empty());
  if (settings["chat_template"].is_given())
    file.set("tokenizer.chat_template", kString, settings["chat_template"]);
}

}  // namespace nntrainer::language
