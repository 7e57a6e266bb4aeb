#include "data/tables/table_form.h"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "data/tables/table_numbers.h"

namespace nntrainer {
namespace {

constexpr size_t kRowsExamined = 200;
constexpr size_t kBytesExamined = 1 << 20;
constexpr size_t kLeastRowsExamined = 4;

using Rows = std::vector<Row>;

/// With the wrong delimiter, quotes are out of place. So a `trial` ends quietly at a fault.
Rows examine(const TableForm& form, char delimiter, bool trial) {
  Rows rows;
  size_t bytes = 0;
  try {
    read_rows(form.file, form.encoding, delimiter, [&](Row& row) {
      for (const std::string& cell : row.cells) bytes += sizeof(std::string) + cell.size();
      rows.push_back(std::move(row));
      return rows.size() < (bytes < kBytesExamined ? kRowsExamined : kLeastRowsExamined);
    });
  } catch (const Error&) {
    if (!trial) throw;
  }
  return rows;
}

/// Commas also stand inside numbers, so any other mark that divides most rows goes first.
char find_delimiter(const TableForm& form, const Properties& keys) {
  for (const auto& [name, mark] : std::span(kDelimiters).subspan(1)) {
    if (keys.has("delimiter")) {
      if (keys.word("delimiter") == name) return mark;
      continue;
    }
    const Rows rows = examine(form, mark, true);
    const auto later = rows.begin() + std::ssize(rows) / 2;  // titles stand at the top
    const auto is_divided = [](const Row& row) { return row.width > 1; };
    if (2 * std::count_if(later, rows.end(), is_divided) > rows.end() - later) return mark;
  }
  return ',';
}

bool has_number(const Row& row) { return std::ranges::any_of(row.cells, is_number); }

/// The most frequent among the rows with numbers, or among all if there are none.
size_t usual_width(const Rows& rows) {
  std::map<std::pair<bool, size_t>, int> counts;
  std::tuple<bool, int, size_t> best;
  for (const Row& row : rows) {
    const bool numeric = has_number(row);
    best = std::max(best, {numeric, ++counts[{numeric, row.width}], row.width});
  }
  return std::get<size_t>(best);
}

/// Whether the cells before `end` are 0, 1, 2..., as pandas names columns that have no names.
bool counts_up(const Row& row, size_t end) {
  const size_t first = row.cells[0].empty() ? 1 : 0;
  for (size_t k = first; k < end; ++k) {
    if (row.cells[k] != std::to_string(k - first)) return false;
  }
  return end >= first + 2;
}

bool looks_like_header(Rows::const_iterator row, Rows::const_iterator end, size_t width) {
  if (row->width < width) return false;
  const std::string& last = row->cells[width - 1];
  if (is_number(last)) return row->cells[0].empty() && counts_up(*row, width);
  // A class name comes again in its column.
  const bool recurs = std::any_of(row + 1, end, [&](const Row& other) {
    return other.width >= width && other.cells[width - 1] == last &&
           (width == 1 || other.cells != row->cells);
  });
  // Columns may be named by numbers, such as wavelengths.
  const std::string word = lower_case(last);
  const bool names_labels = word == "label" || word == "class" || word == "target";
  return !recurs && (!has_number(*row) || names_labels || counts_up(*row, width - 1));
}

const Row* find_header(const Rows& rows, size_t width) {
  const Row* header = nullptr;
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    if (!looks_like_header(row, rows.end(), width)) {
      if (header || (row->width >= width && (width == 1 || has_number(*row)))) break;
    } else if (!header || row->number > header->number + 1) {
      header = &*row;  // a blank row shows that a row before it was a title
    }
  }
  return header;
}

bool is_empty_column(const Rows& rows, size_t column) {
  return std::ranges::all_of(rows, [&](const Row& row) { return row.cells[column].empty(); });
}

}  // namespace

TableForm::TableForm(InputFile table, const Properties& keys)
    : file(std::move(table)), encoding(keys.has("encoding") ? keys.text("encoding") : "UTF-8") {
  delimiter = find_delimiter(*this, keys);
  first_rows = examine(*this, delimiter, false);
  if (first_rows.empty()) throw invalid("the table is empty");
  width = usual_width(first_rows);

  const auto is_full = [&](const Row& row) { return row.width >= width; };
  const auto full = std::ranges::find_if(first_rows, is_full);
  const Row* names = find_header(first_rows, width);
  if (keys.has("header")) {
    if (!names) names = &*full;
    if (!keys.flag("header")) names = nullptr;
  } else if (!names && width > 2 && counts_up(*full, width)) {
    throw invalid(
        "0, 1, 2... may be a sample or the names of the columns; set header = false or true")
        .at(place(*full));
  }
  if (names) {
    width = names->width;
    header.assign(names->cells.begin(), names->cells.begin() + width);
    // iconv lets sequences past the last code point through.
    if (!std::ranges::all_of(header, is_utf8)) {
      throw invalid("a column's name is not UTF-8; save the table as UTF-8, or name its encoding")
          .at(place(*names));
    }
  }
  const int64_t start =
      names ? names->number + 1 : std::find_if(first_rows.begin(), full, has_number)->number;
  std::erase_if(first_rows, [&](const Row& row) { return row.number < start; });
  if (first_rows.empty()) throw invalid("the table has a header, but no rows of numbers");
  while (is_empty_column(first_rows, first_column)) ++first_column;
  if (first_column + 1 < header.size() &&
      (header[first_column].empty() || header[first_column] == "Unnamed: 0")) {
    ++first_column;
  }
}

void TableForm::for_each_sample(const std::function<void(const Row&)>& visit) const {
  read_rows(file, encoding, delimiter, [&](const Row& row) {
    if (row.number < first_rows.front().number) return true;
    if (row.cells.size() < width || row.width > width) {
      throw invalid("the row has ", row.width, " cells, but the table has ", width,
                    " columns; correct or remove it")
          .at(place(row));
    }
    if (header.empty() || !std::equal(header.begin(), header.end(), row.cells.begin()) ||
        has_number(row)) {
      visit(row);
    }
    return true;
  });
}

std::string TableForm::column_name(size_t column) const {
  const bool named = column < header.size() && !header[column].empty();
  return cat("column ", column + 1, named ? cat(" (", header[column].substr(0, 60), ")") : "");
}

}  // namespace nntrainer
