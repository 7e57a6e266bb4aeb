#pragma once

#include <memory>
#include <vector>

#include "base/system/file.h"

namespace nntrainer {

inline constexpr int64_t kMaxRowBytes = 8 << 20;
inline constexpr size_t kMaxColumns = 1 << 18;

struct Row {
  int64_t number = 0;  // from 1, as a spreadsheet counts
  std::vector<std::string> cells{};

  /// Without the empty cells at the end.
  size_t width() const;
};

/// Streams the rows of a delimited file as trimmed UTF-8 cells, leaving out the blank ones.
class RowReader {
 public:
  /// A byte order mark overrides `encoding`.
  RowReader(const InputFile& file, const std::string& encoding, char delimiter);
  ~RowReader();
  RowReader(const RowReader&) = delete;
  RowReader& operator=(const RowReader&) = delete;

  /// False at the end. A fault is thrown once the rows before it have been given.
  bool next(Row& row);

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace nntrainer
