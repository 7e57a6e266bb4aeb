#pragma once

#include <optional>

#include "text/tokens/added_tokens.h"
#include "text/tokens/steps.h"
#include "text/tokens/word_model.h"

namespace nntrainer {

/// Gives the tokens that the `tokenizers` library would, with the marks of their text.
class Tokenizer {
 public:
  /// Throws an error that names any part that is not supported.
  explicit Tokenizer(TokenizerFile file);
  Tokenizer(const Tokenizer&) = delete;
  Tokenizer& operator=(const Tokenizer&) = delete;

  const TokenizerFile& file() const { return file_; }

  /// Of UTF-8, and without `prefix` and `suffix`.
  Tokens encode(const MarkedText& text, Lead lead = Lead::kStart) const;
  /// What the file's post-processor puts around a text.
  const std::vector<int32_t>& prefix() const { return prefix_; }
  const std::vector<int32_t>& suffix() const { return suffix_; }
  /// Finds added tokens, as `AddedTokenFinder::split` does.
  const AddedTokenFinder& finder() const { return unnormalized_; }

  /// -1 if there is none.
  int32_t find(std::string_view token) const;
  /// As the vocabulary spells it. Empty for an id that is not used.
  std::string_view token(int32_t id) const;
  /// Null for an ordinary token.
  const AddedToken* added(int32_t id) const;
  /// Makes an added token special.
  void reserve(int32_t id);

  /// What it stands for, which may be part of a character.
  std::string bytes_of(int32_t id) const;
  bool is_byte_level() const { return is_byte_level_; }
  /// Whether encoding puts a space in front of a text, which decoding then has to remove.
  bool adds_space() const { return adds_space_; }

 private:
  void read_added_tokens();
  void read_post_processor(const std::string& type, const Datum& step);
  void encode_normalized(const MarkedText& text, Lead lead, Tokens& tokens) const;

  TokenizerFile file_;
  Normalizer normalize_;
  PreTokenizer split_words_;
  std::map<int32_t, AddedToken> added_;
  AddedTokenFinder unnormalized_, normalized_;
  std::optional<WordModel> model_;
  std::vector<int32_t> prefix_, suffix_;
  bool is_byte_level_ = false;
  bool adds_space_ = false;
  std::string continuation_;  // in front of the pieces of a word, if the others follow a space
};

}  // namespace nntrainer
