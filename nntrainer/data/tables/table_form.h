#pragma once

#include "base/keys/properties.h"
#include "data/tables/table_rows.h"

namespace nntrainer {

/// How a table is laid out, as its keys say or else as its first rows show.
struct TableForm {
  InputFile file;
  std::string encoding;
  char delimiter = ',';
  size_t first_column = 0;  // after empty ones, and the unnamed index that pandas and R write
  size_t width = 0;
  std::vector<std::string> header{};  // empty, or `width` names
  std::vector<Row> first_rows{};      // of data; at least one

  /// `keys` is a data section.
  TableForm(InputFile table, const Properties& keys);

  /// Skips the titles and the header, which files joined together repeat. Refuses other widths.
  void for_each_sample(const std::function<void(const Row&)>& visit) const;
  /// "column 3 (width)".
  std::string column_name(size_t column) const;
  /// "day.csv row 7".
  std::string place(const Row& row) const { return cat(file.name(), " row ", row.number); }
};

}  // namespace nntrainer
