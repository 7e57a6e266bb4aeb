#pragma once

#include <functional>
#include <vector>

#include "base/system/file.h"

namespace nntrainer {

struct Row {
  int64_t number = 0;                // from 1, as a spreadsheet counts
  std::vector<std::string> cells{};  // trimmed UTF-8
  size_t width = 0;                  // without the empty cells at the end
};

/// Gives `take` the rows that are not blank, until it returns false. A fault is thrown after the
/// rows before it. A byte order mark overrides `encoding`.
void read_rows(const InputFile& file, std::string encoding, char delimiter,
               const std::function<bool(Row&)>& take);

}  // namespace nntrainer
