#pragma once

#include <functional>
#include <vector>

#include "base/system/file.h"
#include "data/preprocessing/readers.h"

namespace nntrainer {

/// By their names in the key `delimiter`. The comma is first.
inline constexpr std::pair<std::string_view, char> kDelimiters[] = {
    {"comma", ','}, {"tab", '\t'}, {"semicolon", ';'}, {"pipe", '|'}};

struct Row {
  int64_t number = 0;                // from 1, as a spreadsheet counts
  std::vector<std::string> cells{};  // UTF-8
  size_t width = 0;                  // without the empty cells at the end
};

/// Gives `take` the rows that are not blank, until it returns false. A fault is thrown after the
/// rows before it. A byte order mark overrides `encoding`.
void read_rows(const InputFile& file, std::string encoding, char delimiter,
               const std::function<bool(Row&)>& take, bool trims = true);

/// For a table of texts: its header, and then each row, with the spaces inside quotes kept. The
/// header is the widest of the first rows that has a cell which `is_known`, or else the first.
/// `keys` is a data section.
void read_text_rows(const InputFile& file, const Properties& keys, const NamesColumn& is_known,
                    const TextRowSink& sink);

}  // namespace nntrainer
