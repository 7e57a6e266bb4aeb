#include "text/tokens/word_model.h"

#include <algorithm>
#include <queue>
#include <utility>

#include "base/error.h"
#include "text/unicode.h"

namespace nntrainer {
namespace {

constexpr int64_t kLongestWordPiece = 1000;

uint64_t pair_of(int32_t left, int32_t right) {
  return uint64_t{static_cast<uint32_t>(left)} << 32 | static_cast<uint32_t>(right);
}

/// Older files leave it out.
std::string type_of(const Datum& model) {
  const bool is_pieces = model["max_input_chars_per_word"].is_given();
  const bool has_merges = !model["merges"].is(Datum::Kind::kUndefined);
  return model["type"].or_else(is_pieces ? "WordPiece" : has_merges ? "BPE" : "Unigram").text();
}

}  // namespace

WordModel::WordModel(const TokenizerFile& file, const std::function<bool(int32_t)>& is_reserved) {
  const Datum model = file.steps["model"];
  const std::string type = type_of(model);
  is_word_piece_ = type == "WordPiece";
  has_byte_fallback_ = model["byte_fallback"].is_true();
  fuses_unknown_ = model["fuse_unk"].is_true();
  takes_whole_words_ = model["ignore_merges"].is_true();
  if (is_word_piece_) {
    continuation_ = model["continuing_subword_prefix"].or_else("##").text();
    longest_word_ =
        std::min(model["max_input_chars_per_word"].or_else(100).integer(), kLongestWordPiece);
  } else if (type != "BPE") {
    throw Error(Code::kNotSupported, "the tokenizer model ", type,
                " is not supported, only BPE and WordPiece");
  }
  for (const char* key : {"dropout", "continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!is_word_piece_ && model[key].is_true())
      throw Error(Code::kNotSupported, "BPE with ", key, " is not supported");
  }

  ids_.reserve(file.tokens.size());
  for (int32_t id = 0; id < std::ssize(file.tokens); ++id) {
    if (!file.tokens[id].empty()) ids_.emplace(file.tokens[id], id);
  }
  if (model["unk_token"].is_given()) unknown_ = find(model["unk_token"].text());
  merges_.reserve(file.merges.size() / 2);
  for (size_t k = 0; k < file.merges.size(); k += 2) {
    const std::string_view left = file.merges[k];
    const std::string_view right = file.merges[k + 1];
    const int32_t id = find({left.data(), left.size() + right.size()});  // neighbours in the table
    const uint64_t pair = pair_of(find(left), find(right));
    if (id < 0 || (pair & pair_of(INT32_MIN, INT32_MIN)) != 0)
      throw invalid("the merge of ", left.substr(0, 100), " and ", right.substr(0, 100),
                    " is not in the vocabulary");
    if (!is_reserved(id)) merges_[pair] = {static_cast<int32_t>(k / 2), id};
  }
  std::erase_if(ids_, [&](const auto& entry) { return is_reserved(entry.second); });
}

int32_t WordModel::find(std::string_view token) const {
  const auto found = ids_.find(token);
  return found != ids_.end() ? found->second : -1;
}

void WordModel::encode(const MarkedText& word, Tokens& tokens) const {
  if (is_word_piece_) return encode_pieces(word, tokens);
  if (const int32_t id = takes_whole_words_ ? find(word.bytes) : -1; id >= 0)
    return tokens.push_back({id, word.marks_of(0, word.size())});
  Tokens symbols = characters_of(word);
  merge(symbols);
  std::ranges::copy_if(symbols, std::back_inserter(tokens),
                       [](const MarkedToken& token) { return token.id >= 0; });
}

void WordModel::encode_pieces(const MarkedText& word, Tokens& tokens) const {
  const size_t before = tokens.size();
  const bool is_short = character_count(word.bytes) <= longest_word_;
  size_t first = 0;
  for (size_t end = word.size(); is_short && first < end;) {
    const int32_t id =
        find((first > 0 ? continuation_ : "") + word.bytes.substr(first, end - first));
    if (id < 0) {
      end = previous_character(word.bytes, end);
      continue;
    }
    tokens.push_back({id, word.marks_of(first, end)});
    first = std::exchange(end, word.size());
  }
  if (first == word.size()) return;
  if (unknown_ < 0) throw invalid("the tokenizer has no token for unknown words");
  tokens.resize(before);
  tokens.push_back({unknown_, word.marks_of(0, word.size())});
}

Tokens WordModel::characters_of(const MarkedText& word) const {
  Tokens symbols;
  symbols.reserve(word.size());
  for (size_t at = 0; at < word.size();) {
    const std::string_view character =
        std::string_view(word.bytes).substr(at, character_at(word.bytes, at).bytes);
    const Mark mark = word.marks[at];
    at += character.size();
    const auto has_token = [&](char byte) { return find(fallback_token(byte)) >= 0; };
    if (const int32_t id = find(character); id >= 0) {
      symbols.push_back({id, mark});
    } else if (has_byte_fallback_ && std::ranges::all_of(character, has_token)) {
      for (const char byte : character) symbols.push_back({find(fallback_token(byte)), mark});
    } else if (unknown_ >= 0 &&
               (!fuses_unknown_ || symbols.empty() || symbols.back().id != unknown_)) {
      symbols.push_back({unknown_, mark});
    }
  }
  return symbols;
}

/// The pair of the lowest rank first, and among equals the leftmost. What has gone gets the id -1.
void WordModel::merge(Tokens& symbols) const {
  const auto count = static_cast<int32_t>(symbols.size());
  std::vector<int32_t> next(count);
  std::vector<int32_t> previous(count);
  std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>>
      candidates;  // rank and position
  const auto merge_at = [&](int32_t left) -> const Merge* {
    if (left < 0 || next[left] == count) return nullptr;
    const auto found = merges_.find(pair_of(symbols[left].id, symbols[next[left]].id));
    return found != merges_.end() ? &found->second : nullptr;
  };
  const auto offer = [&](int32_t left) {
    if (const Merge* merge = merge_at(left)) candidates.push(pair_of(merge->rank, left));
  };
  for (int32_t k = 0; k < count; ++k) {
    previous[k] = k - 1;
    next[k] = k + 1;
    offer(k);
  }
  while (!candidates.empty()) {
    const uint64_t candidate = candidates.top();
    candidates.pop();
    const auto left = static_cast<int32_t>(candidate & UINT32_MAX);
    const Merge* merge = merge_at(left);
    if (merge == nullptr || pair_of(merge->rank, left) != candidate) continue;
    const int32_t right = next[left];
    symbols[left] = {merge->id, static_cast<Mark>(symbols[left].marks | symbols[right].marks)};
    symbols[right].id = -1;
    next[left] = next[right];
    if (next[left] < count) previous[next[left]] = left;
    offer(previous[left]);
    offer(left);
  }
}

}  // namespace nntrainer
