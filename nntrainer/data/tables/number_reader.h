#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/tables/table_form.h"

namespace nntrainer {

/// Turns the cells of a table's numeric columns into numbers.
class NumberReader {
 public:
  NumberReader(const TableForm& form, const Properties& keys, std::vector<size_t> columns);

  double read(const std::string& cell);

  /// Whether the key or the table has shown that this is the decimal mark.
  bool has_points() const { return mark_ == Mark::kPoint; }
  bool has_commas() const { return mark_ == Mark::kComma; }

 private:
  enum class Mark { kPoint, kComma, kUnclear };

  double value_of(const std::string& cell);
  Mark survey() const;

  const TableForm& form_;
  std::vector<size_t> columns_;
  bool given_;
  std::optional<Mark> mark_;
};

}  // namespace nntrainer
