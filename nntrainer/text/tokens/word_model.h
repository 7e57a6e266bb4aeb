#pragma once

#include <unordered_map>

#include "text/tokens/tokenizer_file.h"

namespace nntrainer {

struct MarkedToken {
  int32_t id;
  Mark marks;  // those of its bytes, joined by a bitwise or
};
using Tokens = std::vector<MarkedToken>;

/// Turns one word into tokens: by BPE, with or without byte fallback, or by WordPiece.
class WordModel {
 public:
  /// `file` must outlive it. It gives no token that `is_reserved`, unless that is the unknown one.
  WordModel(const TokenizerFile& file, const std::function<bool(int32_t)>& is_reserved);

  /// -1 if there is none.
  int32_t find(std::string_view token) const;
  void encode(const MarkedText& word, Tokens& tokens) const;

 private:
  struct Merge {
    int32_t rank, id;
  };

  void encode_pieces(const MarkedText& word, Tokens& tokens) const;
  Tokens characters_of(const MarkedText& word) const;
  void merge(Tokens& symbols) const;

  std::unordered_map<std::string_view, int32_t> ids_;
  std::unordered_map<uint64_t, Merge> merges_;  // by the ids of a pair
  int32_t unknown_ = -1;
  bool is_word_piece_;
  bool has_byte_fallback_;
  bool fuses_unknown_;
  bool takes_whole_words_;
  std::string continuation_;  // WordPiece's prefix
  int64_t longest_word_ = 0;  // in characters
};

}  // namespace nntrainer
