#pragma once

#include <functional>
#include <vector>

#include "base/system/file.h"
#include "data/preprocessing/readers.h"

namespace nntrainer {

/// By their names in the key `delimiter`. The comma is first, and the space, which stands for any
/// run of spaces and tabs, last.
inline constexpr std::pair<std::string_view, char> kDelimiters[] = {
    {"comma", ','}, {"tab", '\t'}, {"semicolon", ';'}, {"pipe", '|'}, {"space", ' '}};

struct Dialect {
  char delimiter = ',';
  bool semicolon_ends_rows = false;
  bool trims = true;
};

struct Row {
  int64_t number = 0;                // from 1, as a spreadsheet counts
  std::vector<std::string> cells{};  // UTF-8
  size_t width = 0;                  // without the empty cells at the end
  bool is_logged = false;            // a serial monitor's time stood before it

  /// Empty past its end.
  const std::string& cell(size_t column) const;
};

/// Gets rows until it returns false.
using RowTaker = std::function<bool(Row&)>;

/// Is offered the rest of the text at the start of a row, with that row's number. Gives the length
/// of the line that it has dealt with, or 0 to get it as a row.
using LineTaker = std::function<size_t(int64_t number, std::string_view text)>;

/// Gives `take` the rows that are not blank, until it returns false. A fault is thrown after the
/// rows before it. A byte order mark overrides `encoding`.
void read_rows(const InputFile& file, std::string encoding, const Dialect& dialect,
               const RowTaker& take, const LineTaker& take_line = {});

/// For a table of texts: its header, and then each row, with the spaces inside quotes kept. The
/// header is the widest of the first rows that has a cell which `is_known`, or else the first.
/// `keys` is a data section.
void read_text_rows(const InputFile& file, const Properties& keys, const NamesColumn& is_known,
                    const TextRowSink& sink);

}  // namespace nntrainer
