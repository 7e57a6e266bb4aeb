#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/keys/properties.h"
#include "base/system/file.h"
#include "data/preprocessing/sample_request.h"
#include "data/tables/table_rows.h"

namespace nntrainer {

/// How a table is laid out, as its keys say or else as its first rows show.
struct TableForm {
  std::string name;
  std::function<void(const RowTaker&, const LineTaker&)> read;
  char delimiter = ',';
  bool has_objects = false;  // in place of rows, so they are numbered by their lines
  size_t first_column = 0;   // after empty ones, and the unnamed index that pandas and R write
  size_t width = 0;
  std::vector<std::string> header{};  // empty, or `width` names
  std::vector<Row> first_rows{};      // of data; at least one

  /// `keys` is a data section.
  TableForm(const InputFile& file, const Properties& keys, const SampleRequest& request);

  /// Skips the titles and the header, which files joined together repeat. Refuses other widths, but
  /// with `ends_in_note` a row may lack its last cell.
  void for_each_sample(bool ends_in_note, const std::function<void(const Row&)>& visit,
                       const LineTaker& take_line = {}) const;
  /// "column 3 (width)".
  std::string column_name(size_t column) const;
  /// "day.csv row 7".
  std::string place(const Row& row) const {
    return cat(name, has_objects ? " line " : " row ", row.number);
  }

 private:
  void take_objects(const InputFile& file, const Properties& keys, const TextInput& text);
  void take_header(const Properties& keys, bool has_text);
  bool has_note(const Row& row) const;
};

}  // namespace nntrainer
