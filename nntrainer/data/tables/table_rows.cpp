#include "data/tables/table_rows.h"

#include <csv.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "data/tables/plain_lines.h"
#include "data/text/encoding.h"

namespace nntrainer {
namespace {

constexpr int64_t kMaxRowBytes = 8 << 20;
constexpr size_t kMaxColumns = 1 << 18;
constexpr int64_t kChunkBytes = 16 << 10;
constexpr size_t kLongestCharacter = 4;

/// Also of the no-break spaces that come with text pasted from the web.
std::string_view trim_cell(std::string_view cell) {
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  for (cell = trim(cell); cell.starts_with(kNoBreakSpace);) cell = trim(cell.substr(2));
  while (cell.ends_with(kNoBreakSpace)) cell = trim(cell.substr(0, cell.size() - 2));
  return cell;
}

/// Removes "12:00:01.250 ->" as Arduino's monitor writes it, or with ">" as PlatformIO's does.
void remove_time(Row& row, bool in_two_cells) {
  constexpr std::string_view kTime = "00:00:00.000";
  const auto is_like = [](char wanted, char found) {
    return wanted == '0' ? found >= '0' && found <= '9' : wanted == found;
  };
  const std::string_view first = row.cell(0);
  if (!std::ranges::equal(kTime, first.substr(0, kTime.size()), is_like)) return;
  const std::string_view rest = in_two_cells ? row.cell(1) : trim(first.substr(kTime.size()));
  if (!rest.starts_with("->") && !rest.starts_with('>')) return;
  row.is_logged = true;
  if (in_two_cells) {
    row.cells.erase(row.cells.begin(), row.cells.begin() + 2);
  } else {
    row.cells[0] = std::string(trim(rest.substr(rest.find('>') + 1)));
  }
}

/// Filled by libcsv's callbacks.
struct ParsedRows {
  std::vector<Row> complete;
  Row open{1};
  int64_t open_bytes = 0;
  int last_ending = 0;
  Dialect dialect{};
  bool is_at_line_start = true;  // and in no row
};

void end_cell(void* bytes, size_t length, void* parsed) {
  auto& rows = *static_cast<ParsedRows*>(parsed);
  if (bytes == nullptr && rows.dialect.delimiter == ' ') return;
  const std::string_view cell(static_cast<const char*>(bytes), length);
  rows.open.cells.emplace_back(rows.dialect.trims ? trim_cell(cell) : cell);
}

void end_row(int ending, void* parsed) {
  auto& [complete, open, open_bytes, last_ending, dialect, is_at_line_start] =
      *static_cast<ParsedRows*>(parsed);
  is_at_line_start = ending == '\n';
  if (std::exchange(last_ending, ending) == '\r' && ending == '\n' && open.cells.empty()) return;
  Row row = std::exchange(open, {open.number + (ending == ';' ? 0 : 1)});
  if (dialect.trims) remove_time(row, dialect.delimiter == ' ');
  for (row.width = row.cells.size(); row.width > 0 && row.cells[row.width - 1].empty();)
    --row.width;
  if (row.width > 0) complete.push_back(std::move(row));
  open_bytes = 0;
}

/// Gives rows to `take` as their text comes. The functions that parse tell whether it wants more.
class RowParser {
 public:
  RowParser(const InputFile& file, const Dialect& dialect, const RowTaker& take)
      : file_(file), take_(take) {
    rows_.dialect = dialect;
    csv_init(&csv_, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_EMPTY_IS_NULL);
    csv_set_delim(&csv_, dialect.delimiter);
    if (dialect.semicolon_ends_rows) {
      csv_set_term_func(&csv_,
                        [](unsigned char c) -> int { return c == '\n' || c == '\r' || c == ';'; });
    }
    csv_set_blk_size(&csv_, kChunkBytes);
  }

  ~RowParser() { csv_free(&csv_); }
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;

  bool parse(std::string_view text) {
    rows_.open_bytes += std::ssize(text);
    const size_t length = std::min(text.find('\0'), text.size());
    const bool is_well_quoted =
        csv_parse(&csv_, text.data(), length, end_cell, end_row, &rows_) == length;
    if (!hand_over()) return false;
    if (!is_well_quoted)
      throw fault("a quote is out of place; quote the whole cell, and double the quotes inside it");
    if (length < text.size())
      throw fault(
          "there is a zero byte, so the file is damaged, not text, or needs encoding = utf-16le");
    if (rows_.open_bytes > kMaxRowBytes || rows_.open.cells.size() > kMaxColumns) {
      throw fault(cat("the row is past the limit of ", kMaxRowBytes, " bytes or ", kMaxColumns,
                      " columns; is a quote left open?"));
    }
    return true;
  }

  bool parse_lines(std::string_view text, const LineTaker& take_line) {
    while (!text.empty()) {
      size_t length = rows_.is_at_line_start ? take_line(rows_.open.number, text) : 0;
      if (length > 0) {
        ++rows_.open.number;
      } else {
        length = std::min(text.find('\n'), text.size() - 1) + 1;
        rows_.is_at_line_start = false;
        if (!parse(text.substr(0, length))) return false;
      }
      text.remove_prefix(length);
    }
    return true;
  }

  void finish() {
    const bool is_closed = csv_fini(&csv_, end_cell, end_row, &rows_) == 0;
    if (hand_over() && !is_closed) throw fault("a quote is never closed");
  }

  Error fault(std::string_view cause) const {
    return invalid(cause).at(cat(file_.name(), " row ", rows_.open.number));
  }

 private:
  bool hand_over() {
    const bool wants_more =
        std::all_of(rows_.complete.begin(), rows_.complete.end(), std::cref(take_));
    rows_.complete.clear();
    return wants_more;
  }

  const InputFile& file_;
  const RowTaker& take_;
  csv_parser csv_{};
  ParsedRows rows_;
};

}  // namespace

const std::string& Row::cell(size_t column) const {
  static const std::string kEmpty;
  return column < cells.size() ? cells[column] : kEmpty;
}

void read_rows(const InputFile& file, std::string encoding, const Dialect& dialect,
               const RowTaker& take, const LineTaker& take_line) {
  const std::string lead = file.text(0, std::min<int64_t>(4, file.size()));
  if (lead == "PK\3\4") throw invalid("this is a workbook or an archive; export it as CSV");
  int64_t offset = read_byte_order_mark(file, encoding);
  const bool is_utf8 = lower_case(encoding) == "utf-8";
  Utf8Converter converter(encoding);
  RowParser parser(file, dialect, take);
  const bool offers_lines = take_line && dialect.delimiter != ' ' && !dialect.semicolon_ends_rows;
  for (bool last = false; !last;) {
    std::string text = file.text(offset, std::min(kChunkBytes, file.size() - offset));
    last = offset + std::ssize(text) == file.size();
    size_t unconverted = 0;
    if (is_utf8 && is_ascii(text)) {
      // A line that is cut in two could not be offered.
      if (const size_t ending = text.rfind('\n'); !last && ending != std::string::npos)
        text.resize(ending + 1);
      offset += std::ssize(text);
    } else {
      std::string_view rest = text;
      std::string converted = converter.convert(rest, last);
      unconverted = rest.size();
      offset += std::ssize(text) - std::ssize(rest);
      text = std::move(converted);
    }
    if (dialect.delimiter == ' ') std::ranges::replace(text, '\t', ' ');
    if (!(offers_lines ? parser.parse_lines(text, take_line) : parser.parse(text))) return;
    if (unconverted >= (last ? 1 : kLongestCharacter)) {
      throw parser.fault(
          cat("the text is not ", encoding,
              "; save it as UTF-8, or name its encoding, as in encoding = windows-1252"));
    }
  }
  parser.finish();
}

void read_text_rows(const InputFile& file, const Properties& keys, const NamesColumn& is_known,
                    const TextRowSink& sink) {
  constexpr int64_t kMostTitleRows = 20;
  const std::string encoding = keys.has("encoding") ? keys.text("encoding") : "UTF-8";
  Row header;
  char delimiter = extension_of(file.name()) == ".csv" ? ',' : '\t';
  // Texts hold every mark, so only the header tells the delimiter.
  for (const auto& [name, mark] : kDelimiters) {
    if (keys.has("delimiter") ? keys.word("delimiter") != name : mark == ' ') continue;
    try {
      read_rows(file, encoding, {mark}, [&, tried = mark](const Row& row) {
        if (row.width > header.width && std::ranges::any_of(row.cells, is_known)) {
          header = row;
          if (row.width > 1) delimiter = tried;
        }
        return row.number <= kMostTitleRows;
      });
    } catch (const Error&) {
      continue;  // with the wrong delimiter, quotes are out of place
    }
  }
  const auto take = [&](Row& row) {
    row.cells.resize(row.width);
    if (row.number >= header.number) sink(row.number, row.cells);
    return true;
  };
  read_rows(file, encoding, {.delimiter = delimiter, .trims = false}, take);
}

}  // namespace nntrainer
