#include "text/tokens/tokenizer.h"

#include <charconv>

#include "base/error.h"

namespace nntrainer {
namespace {

constexpr size_t kLongestAddedToken = 256;

int32_t token_id(const Datum& number) { return TokenizerFile::checked_id(number.integer()); }

}  // namespace

Tokenizer::Tokenizer(TokenizerFile file)
    : file_(std::move(file)),
      normalize_(make_normalizer(file_.steps["normalizer"])),
      split_words_(make_pre_tokenizer(file_.steps["pre_tokenizer"])) {
  read_added_tokens();
  model_.emplace(file_, [&](int32_t id) { return added(id) != nullptr && added(id)->special; });
  const Datum& steps = file_.steps;
  for_each_step(
      steps["post_processor"], "processors",
      [&](const std::string& type, const Datum& step) { read_post_processor(type, step); });
  for_each_step(steps["normalizer"], "normalizers",
                [&](const std::string& type, const Datum&) { adds_space_ |= type == "Prepend"; });
  for_each_step(steps["pre_tokenizer"], "pretokenizers",
                [&](const std::string& type, const Datum& step) {
                  is_byte_level_ |= type == "ByteLevel";
                  adds_space_ |= type == "Metaspace" && prepend_scheme(step) != "never";
                });
  for_each_step(steps["decoder"], "decoders", [&](const std::string& type, const Datum& step) {
    if (type != "WordPiece") return;
    continuation_ = step["prefix"].or_else("##").text();
    adds_space_ = true;
  });
}

void Tokenizer::read_added_tokens() {
  const Datum listed = file_.steps["added_tokens"].or_else(Datum::List());
  for (const Datum& entry : listed.items()) {
    const AddedToken token{token_id(entry["id"]),          entry["content"].text(),
                           entry["special"].is_true(),     entry["normalized"].is_true(),
                           entry["single_word"].is_true(), entry["lstrip"].is_true(),
                           entry["rstrip"].is_true()};
    if (token.content.size() > kLongestAddedToken)
      throw invalid("the added token ", token.id, " is past the limit of ", kLongestAddedToken,
                    " bytes");
    const AddedToken& kept = added_.emplace(token.id, token).first->second;
    if (kept.normalized) {
      normalized_.add(normalize_(MarkedText(kept.content), Lead::kStart).bytes, kept);
    } else {
      unnormalized_.add(kept.content, kept);
    }
  }
}

void Tokenizer::read_post_processor(const std::string& type, const Datum& step) {
  if (type == "ByteLevel") return;
  if (type == "BertProcessing" || type == "RobertaProcessing") {
    for (const auto& [key, tokens] : {std::pair{"cls", &prefix_}, {"sep", &suffix_}}) {
      const Datum pair = step[key];
      if (pair.items().size() != 2)
        throw invalid("the post-processor's ", key, " is no token with its id");
      tokens->push_back(token_id(pair.items()[1]));
    }
    return;
  }
  if (type != "TemplateProcessing")
    throw Error(Code::kNotSupported, "the post-processor ", type, " is not supported");
  std::vector<int32_t>* side = &prefix_;
  const Datum pieces = step["single"];
  for (const Datum& piece : pieces.items()) {
    if (piece["Sequence"].is_given()) {
      side = &suffix_;
      continue;
    }
    const Datum ids = step["special_tokens"][piece["SpecialToken"]["id"].text()]["ids"];
    for (const Datum& id : ids.items()) side->push_back(token_id(id));
    if (side->size() > kLongestAddedToken) throw invalid("the post-processor adds too many tokens");
  }
}

Tokens Tokenizer::encode(const MarkedText& text, Lead lead) const {
  Tokens tokens;
  unnormalized_.split(text, [&](size_t first, size_t end, const AddedToken* token) {
    if (token != nullptr) return tokens.push_back({token->id, text.marks_of(first, end)});
    const Lead own = first == 0 ? lead : Lead::kAfterToken;
    encode_normalized(normalize_(text.substr(first, end - first), own), own, tokens);
  });
  return tokens;
}

void Tokenizer::encode_normalized(const MarkedText& text, Lead lead, Tokens& tokens) const {
  normalized_.split(text, [&](size_t first, size_t end, const AddedToken* token) {
    if (token != nullptr) return tokens.push_back({token->id, text.marks_of(first, end)});
    for (const MarkedText& word :
         split_words_(text.substr(first, end - first), first == 0 ? lead : Lead::kAfterToken))
      model_->encode(word, tokens);
  });
}

int32_t Tokenizer::find(std::string_view token) const {
  for (const auto& [id, each] : added_) {
    if (each.content == token) return id;
  }
  return model_->find(token);
}

const AddedToken* Tokenizer::added(int32_t id) const {
  const auto found = added_.find(id);
  return found != added_.end() ? &found->second : nullptr;
}

void Tokenizer::reserve(int32_t id) {
  if (added_.contains(id)) added_.at(id).special = true;
}

std::string_view Tokenizer::token(int32_t id) const {
  if (const AddedToken* token = added(id)) return token->content;
  return id >= 0 && id < std::ssize(file_.tokens) ? file_.tokens[id] : "";
}

std::string Tokenizer::bytes_of(int32_t id) const {
  std::string text(token(id));
  if (is_byte_level_) return added(id) != nullptr ? text : bytes_of_characters(text);
  if (!continuation_.empty())
    return text.starts_with(continuation_) ? text.substr(continuation_.size()) : " " + text;
  unsigned char byte = 0;
  if (text.size() == 6) std::from_chars(&text[3], &text[5], byte, 16);
  if (text == fallback_token(byte)) return {static_cast<char>(byte)};
  for (size_t at = 0; (at = text.find(kVisibleSpace, at)) != std::string::npos;)
    text.replace(at, kVisibleSpace.size(), " ");
  return text;
}

}  // namespace nntrainer
