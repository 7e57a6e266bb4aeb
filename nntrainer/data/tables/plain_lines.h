#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace nntrainer {

/// Reads the lines that most tables consist of in one pass over their bytes: numbers as C writes
/// them, and words of ASCII. It declines any line that could mean something else or be wrong, so
/// all judgement and every message stay with the reader of rows.
class PlainLines {
 public:
  static constexpr int64_t kWord = -1;

  /// For each column, where its number goes, or `kWord`.
  PlainLines(char delimiter, std::vector<int64_t> places);

  /// Gives the length of the line that `text` starts with, with its ending, or else 0. Unless the
  /// decimal mark `is_point`, it declines numbers such as 1.234.
  size_t read(std::string_view text, bool is_point, std::span<double> numbers);

  /// Of the last line.
  std::string_view word(size_t column) const { return words_[column]; }

 private:
  const char* read_word(const char* first, const char* end, std::string_view& word) const;

  char delimiter_;
  std::vector<int64_t> places_;
  std::vector<std::string_view> words_;
};

/// Whether no byte has its top bit set.
bool is_ascii(std::string_view text);

}  // namespace nntrainer
