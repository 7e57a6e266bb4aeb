#include "data/tables/table_form.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "data/samples/class_names.h"
#include "data/tables/table_numbers.h"
#include "data/text/encoding.h"

namespace nntrainer {
namespace {

constexpr size_t kRowsExamined = 200;
constexpr size_t kBytesExamined = 1 << 20;
constexpr size_t kLeastRowsExamined = 4;

using Rows = std::vector<Row>;

/// With the wrong delimiter, quotes are out of place. So a `trial` ends quietly at a fault.
Rows examine(const std::function<void(const RowTaker&)>& read, bool trial) {
  Rows rows;
  size_t bytes = 0;
  try {
    read([&](Row& row) {
      for (const std::string& cell : row.cells) bytes += sizeof(std::string) + cell.size();
      rows.push_back(std::move(row));
      return rows.size() < (bytes < kBytesExamined ? kRowsExamined : kLeastRowsExamined);
    });
  } catch (const Error&) {
    if (!trial) throw;
  }
  return rows;
}

/// Of the later rows, since titles stand at the top.
struct Trial {
  size_t rows = 0;
  size_t divided = 0;
  size_t cells = 0;
  size_t numbers = 0;

  Trial(const InputFile& file, const std::string& encoding, const Dialect& dialect) {
    const Rows all =
        examine([&](const RowTaker& take) { read_rows(file, encoding, dialect, take); }, true);
    for (const Row& row : std::span(all).subspan(all.size() / 2)) {
      ++rows;
      divided += row.width > 1 ? 1 : 0;
      cells += row.width;
      numbers += std::ranges::count_if(row.cells, is_number);
    }
  }

  bool divides() const { return 2 * divided > rows; }
};

bool lines_end_in_semicolons(const InputFile& file, std::string encoding) {
  constexpr int64_t kBytes = 64 << 10;
  const int64_t offset = read_byte_order_mark(file, encoding);
  const std::string bytes = file.text(offset, std::min(kBytes, file.size() - offset));
  std::string_view rest = bytes;
  std::string text = Utf8Converter(encoding).convert(rest);
  std::ranges::replace(text, '\r', '\n');
  int64_t balance = 0;
  for (const std::string& line : split(text, '\n'))
    balance += line.empty() ? 0 : line.ends_with(';') ? 1 : -1;
  return balance > 0;
}

/// Commas also stand inside numbers, so any other mark that divides most rows goes first. Spaces
/// stand in words, so they must give more numbers than commas do.
Dialect find_dialect(const InputFile& file, const std::string& encoding, const Properties& keys,
                     bool has_text) {
  const bool ends = !has_text && lines_end_in_semicolons(file, encoding);
  const auto with = [&](char mark) { return Dialect{mark, ends && mark != ';'}; };
  for (const auto& [name, mark] : kDelimiters) {
    if (keys.has("delimiter") && keys.word("delimiter") == name) return with(mark);
  }
  const Trial commas(file, encoding, with(','));
  for (const char mark : {'\t', ';', '|'}) {
    if (Trial(file, encoding, with(mark)).divides()) return with(mark);
  }
  if (has_text || (commas.cells > 0 && commas.numbers == commas.cells)) return with(',');
  const Trial spaces(file, encoding, with(' '));
  return with(spaces.divides() && spaces.numbers > commas.numbers &&
                      2 * spaces.numbers >= spaces.cells
                  ? ' '
                  : ',');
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
  // A class name or a category comes again in its column.
  const bool recurs = std::any_of(row + 1, end, [&](const Row& other) {
    if (other.width < width || (width > 1 && other.cells == row->cells)) return false;
    for (size_t k = 0; k < width; ++k) {
      if (other.cells[k] == row->cells[k] && !other.cells[k].empty() && !is_number(other.cells[k]))
        return true;
    }
    return false;
  });
  // Columns may be named by numbers, such as wavelengths.
  const std::string word = lower_case(last);
  const bool names_labels = word == "label" || word == "class" || word == "target";
  return !recurs && (!has_number(*row) || names_labels || counts_up(*row, width - 1));
}

const Row* find_header(const Rows& rows, size_t width) {
  const Row* header = nullptr;
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    if (row->is_logged && row->width != width) continue;
    if (!looks_like_header(row, rows.end(), width)) {
      if (header || (row->width >= width && (width == 1 || has_number(*row)))) break;
    } else if (!header || row->is_logged || row->number > (row - 1)->number + 1) {
      header = &*row;  // a blank row shows that a row before it was a title
    }
  }
  return header;
}

/// R writes no name above its row names, which are words or numbers of the rows.
bool lacks_first_name(const Rows& rows, size_t width) {
  constexpr size_t kEnoughRows = 30;
  if (rows.size() < 2 || rows[0].width + 1 != width || has_number(rows[0]) || width < 3)
    return false;
  std::set<std::string> names;
  std::optional<int64_t> last = 0;
  for (const Row& row : std::span(rows).subspan(1)) {
    const std::optional<int64_t> number = whole_number(row.cells[0]);
    if (!names.insert(row.cells[0]).second) return false;
    if (is_number(row.cells[0]) && (number <= 0 || (number < last && rows.size() < kEnoughRows)))
      return false;
    last = number;
  }
  return true;
}

/// A text is no column's name.
bool has_sentence(const Row& row) {
  return std::ranges::any_of(
      row.cells, [](const std::string& cell) { return std::ranges::count(cell, ' ') > 2; });
}

bool is_empty_column(const Rows& rows, size_t column) {
  return std::ranges::all_of(rows, [&](const Row& row) { return row.cell(column).empty(); });
}

}  // namespace

TableForm::TableForm(const InputFile& file, const Properties& keys, const SampleRequest& request)
    : name(file.name()) {
  const std::string extension = extension_of(name);
  const bool is_json = extension == ".jsonl" || extension == ".json";
  if (is_json && !request.text)
    throw invalid("JSON is read only for models that take text; write the samples as CSV");
  if (is_json || (request.text && extension == ".txt" && !request.labelled)) {
    take_objects(file, keys, *request.text);
  } else {
    const std::string encoding = keys.has("encoding") ? keys.text("encoding") : "UTF-8";
    const Dialect dialect = find_dialect(file, encoding, keys, request.text != nullptr);
    delimiter = dialect.delimiter;
    read = [=](const RowTaker& take, const LineTaker& take_line) {
      read_rows(file, encoding, dialect, take, take_line);
    };
  }
  first_rows = examine([&](const RowTaker& take) { read(take, {}); }, false);
  if (first_rows.empty()) throw invalid("the table is empty");
  if (!has_objects) take_header(keys, request.text != nullptr);
}

/// The first object's keys are the header.
void TableForm::take_objects(const InputFile& file, const Properties& keys, const TextInput& text) {
  has_objects = true;
  const auto names = std::make_shared<std::map<std::string, size_t>>();
  read = [=, this, &keys, &text](const RowTaker& take, const LineTaker& /*take_line*/) {
    bool wanted = true;
    text.read_objects(file, keys, [&](int64_t line, const auto& members) {
      if (!wanted) return;
      for (size_t k = 0; width == 0 && k < members.size(); ++k) {
        if (names->emplace(members[k].first, header.size()).second)
          header.push_back(members[k].first);
      }
      width = header.size();
      if (width == 0) throw invalid("the object is empty");
      Row row{line, std::vector<std::string>(width), width};
      for (const auto& [key, value] : members) {
        if (names->contains(key)) row.cells[names->at(key)] = trim(value);
      }
      wanted = take(row);
    });
  };
}

void TableForm::take_header(const Properties& keys, bool has_text) {
  width = usual_width(first_rows);
  if (lacks_first_name(first_rows, width) && (!keys.has("header") || keys.flag("header")) &&
      !looks_like_header(first_rows.begin() + 1, first_rows.end(), width)) {
    first_rows[0].cells.insert(first_rows[0].cells.begin(), "");
    ++first_rows[0].width;
  }
  const auto is_full = [&](const Row& row) { return row.width >= width; };
  const auto full = std::ranges::find_if(first_rows, is_full);
  const Row* names = find_header(first_rows, width);
  // Without numbers, any row of a rare class could pass for the header.
  if (has_text)
    names =
        looks_like_header(full, first_rows.end(), width) && !has_sentence(*full) ? &*full : nullptr;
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
  std::erase_if(first_rows, [&](const Row& row) {
    return row.number < start || (row.is_logged && !has_number(row));
  });
  if (first_rows.empty()) throw invalid("the table has a header, but no rows of numbers");
  while (is_empty_column(first_rows, first_column)) ++first_column;
  if (first_column + 1 < header.size() &&
      (header[first_column].empty() || header[first_column] == "Unnamed: 0")) {
    ++first_column;
  }
}

/// Words behind the last column, in a row that has not been shifted by a delimiter too many.
bool TableForm::has_note(const Row& row) const {
  const auto notes = std::span(row.cells).subspan(width);
  return std::ranges::none_of(notes, is_number) && has_number(row) &&
         std::ranges::equal(std::span(row.cells).first(width),
                            std::span(first_rows.front().cells)
                                .first(std::min(width, first_rows.front().cells.size())),
                            {}, is_number, is_number);
}

void TableForm::for_each_sample(bool ends_in_note, const std::function<void(const Row&)>& visit,
                                const LineTaker& take_line) const {
  const auto take = [&](const Row& row) {
    // A board prints messages between its readings.
    if (row.number < first_rows.front().number || (row.is_logged && !has_number(row))) return true;
    if (row.cells.size() + (ends_in_note ? 1 : 0) < width ||
        (row.width > width && !has_note(row))) {
      throw invalid("the row has ", row.width, " cells, but the table has ", width,
                    " columns; correct or remove it")
          .at(place(row));
    }
    const bool is_header = !header.empty() && !has_objects && row.cells.size() >= width &&
                           std::equal(header.begin(), header.end(), row.cells.begin());
    if (!is_header || has_number(row)) visit(row);
    return true;
  };
  const auto after_titles = [&](int64_t number, std::string_view text) {
    return number < first_rows.front().number ? 0 : take_line(number, text);
  };
  read(take, take_line ? after_titles : LineTaker());
}

std::string TableForm::column_name(size_t column) const {
  const bool named = column < header.size() && !header[column].empty();
  return cat("column ", column + 1, named ? cat(" (", header[column].substr(0, 60), ")") : "");
}

}  // namespace nntrainer
