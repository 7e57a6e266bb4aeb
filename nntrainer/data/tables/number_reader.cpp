#include "data/tables/number_reader.h"

#include <cmath>

#include "base/error.h"
#include "data/tables/plain_lines.h"
#include "data/tables/table_numbers.h"

namespace nntrainer {

NumberReader::NumberReader(const TableForm& form, const Properties& keys,
                           std::vector<size_t> columns)
    : form_(form), columns_(std::move(columns)), given_(keys.has("decimal")) {
  if (given_) mark_ = keys.word("decimal") == "point" ? Mark::kPoint : Mark::kComma;
}

double NumberReader::read(const std::string& cell) {
  const double number = value_of(cell);
  if (!std::isfinite(static_cast<float>(number)))
    throw invalid(cell, " is not a finite float32; correct it or remove the row");
  return number;
}

double NumberReader::value_of(const std::string& cell) {
  const auto [point, comma] = Readings(cell);
  if (!point && !comma) {
    const std::string word = lower_case(cell);
    if (word == "true" || word == "false") return word == "true" ? 1 : 0;
    throw invalid('"', cell.substr(0, 60), "\" is not a number; correct it, or name the column in ",
                  "ignore_columns or label_column");
  }
  if (!given_ && (!point || !comma)) return point ? *point : *comma;
  if (point && comma && (*point == *comma || std::isnan(*point))) return *point;
  if (!mark_) mark_ = survey();
  if (mark_ == Mark::kUnclear)
    throw invalid(cell, " may be ", *point, " or ", *comma, "; set decimal = point or comma");
  const std::optional<double>& number = mark_ == Mark::kPoint ? point : comma;
  if (!number) throw invalid(cell, " does not have the decimal mark that the key decimal names");
  return *number;
}

/// For cells such as 1,234: the mark of the file's other numbers, or else that of its kind.
NumberReader::Mark NumberReader::survey() const {
  bool point = false;
  bool comma = false;
  bool holds_comma = false;
  std::vector<int64_t> places(form_.width, PlainLines::kWord);
  for (const size_t column : columns_) places[column] = 0;
  PlainLines lines(form_.delimiter, std::move(places));
  // A plain line can only speak for the point.
  const auto pass_over = [&](int64_t /*number*/, std::string_view text) {
    double unused = 0;
    return point ? lines.read(text, true, {&unused, 1}) : 0;
  };
  const auto look_at = [&](const Row& row) {
    for (const size_t column : columns_) {
      const Readings readings(row.cell(column));
      point |= readings.with_point && !readings.with_comma;
      comma |= readings.with_comma && !readings.with_point;
      holds_comma |= row.cell(column).find(',') != std::string::npos;
    }
  };
  form_.for_each_sample(true, look_at, pass_over);
  if (point != comma) return point ? Mark::kPoint : Mark::kComma;
  if (point || holds_comma != (form_.delimiter == ';')) return Mark::kUnclear;
  return holds_comma ? Mark::kComma : Mark::kPoint;
}

}  // namespace nntrainer
