#pragma once

#include "base/keys/properties.h"
#include "data/tables/table_rows.h"

namespace nntrainer {

/// How a table is laid out, as its keys say or else as its first rows show.
struct TableForm {
  std::string encoding;
  char delimiter = ',';
  size_t first_column = 0;  // after empty ones, and the unnamed index that pandas and R write
  size_t width = 0;
  std::vector<std::string> header{};  // empty, or `width` names
  std::vector<Row> first_rows{};      // of data; at least one

  /// `keys` is a data section.
  TableForm(const InputFile& file, const Properties& keys);

  /// Whether a row is neither a title nor the header, which files joined together repeat.
  bool is_data(const Row& row) const;
  /// "column 3 (width)".
  std::string column_name(size_t column) const;
};

}  // namespace nntrainer
