#pragma once

#include <functional>

#include "text/datum.h"

namespace nntrainer {

/// Many short strings in one block.
class StringTable {
 public:
  size_t size() const { return ends_.size(); }
  std::string_view operator[](size_t index) const {
    const size_t first = index > 0 ? ends_[index - 1] : 0;
    return {bytes_.data() + first, ends_[index] - first};
  }
  void push_back(std::string_view text) {
    bytes_.insert(bytes_.end(), text.begin(), text.end());
    ends_.push_back(static_cast<uint32_t>(bytes_.size()));
  }

 private:
  std::vector<char> bytes_;
  std::vector<uint32_t> ends_;
};

/// What a tokenizer.json says.
struct TokenizerFile {
  static constexpr int64_t kMostBytes = 128 << 20;
  static constexpr int64_t kMostTokens = 1 << 21;

  Datum steps;         // the document, but for its model's vocabulary and merges
  StringTable tokens;  // by id; empty where an id is not used
  StringTable merges;  // the left and then the right part of each, in the order of their ranks

  /// Throws for one that is past the limit.
  static int32_t checked_id(int64_t id);
  static TokenizerFile parse(std::string_view json);
  std::string to_json() const;
  /// Takes "left right".
  void add_merge(std::string_view pair);
};

/// Gives `visit` the step, or each step of a sequence whose list has the key `list`.
void for_each_step(const Datum& step, std::string_view list,
                   const std::function<void(const std::string& type, const Datum& step)>& visit);

/// The printable character that stands for a byte in a byte-level vocabulary.
std::string_view character_for_byte(unsigned char byte);
/// The reverse, for a whole token. One with other characters stands for itself.
std::string bytes_of_characters(std::string_view token);
/// "<0x0A>".
std::string fallback_token(unsigned char byte);

/// What stands for a space in SentencePiece's vocabularies.
inline constexpr std::string_view kVisibleSpace = "\xe2\x96\x81";

}  // namespace nntrainer
