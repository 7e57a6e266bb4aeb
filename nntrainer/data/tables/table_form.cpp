#include "data/tables/table_form.h"

#include <algorithm>
#include <map>

#include "data/tables/table_numbers.h"

namespace nntrainer {
namespace {

constexpr size_t kRowsExamined = 200;
constexpr size_t kBytesExamined = 1 << 20;
constexpr size_t kLeastRowsExamined = 4;

using Rows = std::vector<Row>;

/// Leaves the rows before a fault in `rows`.
void read_first_rows(const InputFile& file, const std::string& encoding, char delimiter,
                     Rows& rows) {
  RowReader reader(file, encoding, delimiter);
  size_t bytes = 0;
  for (Row row; rows.size() < kRowsExamined &&
                (bytes < kBytesExamined || rows.size() < kLeastRowsExamined) && reader.next(row);) {
    for (const std::string& cell : row.cells) bytes += sizeof(std::string) + cell.size();
    rows.push_back(std::move(row));
  }
}

/// Commas also stand inside numbers, so any other mark that divides most rows goes first.
char find_delimiter(const InputFile& file, const std::string& encoding) {
  for (const char delimiter : {'\t', ';', '|'}) {
    Rows rows;
    try {
      read_first_rows(file, encoding, delimiter, rows);
    } catch (const Error&) {
      if (rows.empty()) continue;  // quotes are out of place under the wrong delimiter
    }
    // Titles stand at the top, so the later rows decide.
    const auto later = std::span(rows).subspan(rows.size() / 2);
    const size_t divided =
        std::count_if(later.begin(), later.end(), [](const Row& row) { return row.width() > 1; });
    if (2 * divided > later.size()) return delimiter;
  }
  return ',';
}

bool has_number(const Row& row) {
  return std::any_of(row.cells.begin(), row.cells.end(),
                     [](const std::string& cell) { return Readings(cell).any(); });
}

size_t usual_width(const Rows& rows) {
  const bool numbers = std::any_of(rows.begin(), rows.end(), has_number);
  std::map<size_t, int> counts;
  size_t usual = 0;
  for (const Row& row : rows) {
    if (numbers && !has_number(row)) continue;
    const int count = ++counts[row.width()];
    if (std::pair(count, row.width()) > std::pair(counts[usual], usual)) usual = row.width();
  }
  return usual;
}

/// Whether the cells before `end` are 0, 1, 2..., as pandas names columns that have no names.
bool counts_up(const Row& row, size_t end) {
  const size_t first = row.cells[0].empty() ? 1 : 0;
  for (size_t k = first; k < end; ++k) {
    if (row.cells[k] != std::to_string(k - first)) return false;
  }
  return end >= first + 2;
}

bool looks_like_header(const Rows& rows, size_t position, size_t width) {
  const Row& row = rows[position];
  if (row.width() < width) return false;
  const std::string& last = row.cells[width - 1];
  if (Readings(last).any()) return row.cells[0].empty() && counts_up(row, width);
  // A class name comes again in its column.
  const bool recurs = std::any_of(rows.begin() + position + 1, rows.end(), [&](const Row& other) {
    return other.width() >= width && other.cells[width - 1] == last &&
           (width == 1 || other.cells != row.cells);
  });
  // Columns may be named by numbers, such as wavelengths.
  const std::string word = lower_case(last);
  const bool names_labels = word == "label" || word == "class" || word == "target";
  return !recurs && (!has_number(row) || names_labels || counts_up(row, width - 1));
}

std::optional<size_t> find_header(const Rows& rows, size_t width) {
  std::optional<size_t> header;
  for (size_t k = 0; k < rows.size(); ++k) {
    if (!looks_like_header(rows, k, width)) {
      if (header || (rows[k].width() >= width && (width == 1 || has_number(rows[k])))) break;
    } else if (!header || rows[k].number > rows[*header].number + 1) {
      header = k;  // a blank row shows that a row before it was a title
    }
  }
  return header;
}

size_t first_full_row(const Rows& rows, size_t width) {
  size_t k = 0;
  while (rows[k].width() < width) ++k;
  return k;
}

size_t empty_columns(const Rows& rows) {
  size_t least = kMaxColumns;
  for (const Row& row : rows) {
    size_t k = 0;
    while (row.cells[k].empty()) ++k;
    least = std::min(least, k);
  }
  return least;
}

}  // namespace

TableForm::TableForm(const InputFile& file, const Properties& keys)
    : encoding(keys.has("encoding") ? keys.text("encoding") : "UTF-8") {
  const std::map<std::string, char> marks = {
      {"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"pipe", '|'}};
  delimiter =
      keys.has("delimiter") ? marks.at(keys.word("delimiter")) : find_delimiter(file, encoding);
  Rows& rows = first_rows;
  read_first_rows(file, encoding, delimiter, rows);
  if (rows.empty()) throw invalid("the table is empty");
  width = usual_width(rows);

  std::optional<size_t> found = find_header(rows, width);
  const size_t full = first_full_row(rows, width);
  if (keys.has("header")) {
    found = keys.flag("header") ? std::optional(found.value_or(full)) : std::nullopt;
  } else if (!found && width > 2 && counts_up(rows[full], width)) {
    throw invalid(
        "0, 1, 2... may be a sample or the names of the columns; set header = false or true")
        .at(cat(file.name(), " row ", rows[full].number));
  }
  size_t first = 0;
  if (found) {
    header = rows[*found].cells;
    width = rows[*found].width();
    header.resize(width);
    // iconv lets sequences past the last code point through.
    if (!std::all_of(header.begin(), header.end(), is_utf8)) {
      throw invalid("a column's name is not UTF-8; save the table as UTF-8, or name its encoding")
          .at(cat(file.name(), " row ", rows[*found].number));
    }
    first = *found + 1;
  }
  while (!found && first < full && !has_number(rows[first])) ++first;
  rows.erase(rows.begin(), rows.begin() + first);
  if (rows.empty()) throw invalid("the table has a header, but no rows of numbers");
  first_column = empty_columns(rows);
  if (first_column + 1 < header.size() &&
      (header[first_column].empty() || header[first_column] == "Unnamed: 0")) {
    ++first_column;
  }
}

bool TableForm::is_data(const Row& row) const {
  if (row.number < first_rows.front().number) return false;
  return header.empty() || row.width() != width || has_number(row) ||
         !std::equal(header.begin(), header.end(), row.cells.begin());
}

std::string TableForm::column_name(size_t column) const {
  const bool named = column < header.size() && !header[column].empty();
  return cat("column ", column + 1, named ? cat(" (", header[column].substr(0, 60), ")") : "");
}

}  // namespace nntrainer
