#include "data/tables/table_rows.h"

#include <csv.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "data/text/encoding.h"

namespace nntrainer {
namespace {

constexpr int64_t kChunkBytes = 16 << 10;
constexpr size_t kLongestCharacter = 4;

struct Start {
  std::string encoding;
  int64_t offset;
};

Start find_start(const InputFile& file, const std::string& encoding) {
  const std::string lead = file.text(0, std::min<int64_t>(4, file.size()));
  if (lead.starts_with("\xef\xbb\xbf")) return {"UTF-8", 3};
  if (lead.starts_with("\xff\xfe")) return {"UTF-16LE", 2};
  if (lead.starts_with("\xfe\xff")) return {"UTF-16BE", 2};
  if (lead == "PK\3\4") throw invalid("this is a workbook or an archive; export it as CSV");
  return {encoding, 0};
}

/// Also of the no-break spaces that come with text pasted from the web.
std::string_view trim_cell(std::string_view cell) {
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  for (cell = trim(cell); cell.starts_with(kNoBreakSpace);) cell = trim(cell.substr(2));
  while (cell.ends_with(kNoBreakSpace)) cell = trim(cell.substr(0, cell.size() - 2));
  return cell;
}

}  // namespace

size_t Row::width() const {
  size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

class RowReader::Parser {
 public:
  Parser(const InputFile& file, const Start& start, char delimiter)
      : file_(file), encoding_(start.encoding), converter_(encoding_), offset_(start.offset) {
    csv_init(&csv_, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&csv_, delimiter);
    csv_set_blk_size(&csv_, kChunkBytes);
  }
  ~Parser() { csv_free(&csv_); }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;

  bool next(Row& row) {
    while (ready_.empty() && fault_.empty() && !ended_) parse_chunk();
    if (ready_.empty() && !fault_.empty())
      throw invalid(fault_).at(cat(file_.name(), " row ", open_.number));
    if (ready_.empty()) return false;
    row = std::move(ready_.front());
    ready_.pop_front();
    return true;
  }

 private:
  void parse_chunk() {
    const std::string chunk = file_.text(offset_, std::min(kChunkBytes, file_.size() - offset_));
    const bool last = offset_ + static_cast<int64_t>(chunk.size()) == file_.size();
    std::string_view rest = chunk;
    const std::string text = converter_.convert(rest, last);
    offset_ += static_cast<int64_t>(chunk.size() - rest.size());
    row_bytes_ += static_cast<int64_t>(text.size());
    const size_t length = std::min(text.find('\0'), text.size());
    if (csv_parse(&csv_, text.data(), length, end_cell, end_row, this) != length) {
      fault_ = "a quote is out of place; quote the whole cell, and double the quotes inside it";
    } else if (length < text.size()) {
      fault_ =
          "there is a zero byte, so the file is damaged, not text, or needs encoding = utf-16le";
    } else if (rest.size() >= (last ? 1 : kLongestCharacter)) {
      fault_ = cat("the text is not ", encoding_,
                   "; save it as UTF-8, or name its encoding, as in encoding = windows-1252");
    } else if (row_bytes_ > kMaxRowBytes || open_.cells.size() > kMaxColumns) {
      fault_ = cat("the row is past the limit of ", kMaxRowBytes, " bytes or ", kMaxColumns,
                   " columns; is a quote left open?");
    } else if (last && csv_fini(&csv_, end_cell, end_row, this) != 0) {
      fault_ = "a quote is never closed";
    }
    ended_ = last;
  }

  static void end_cell(void* bytes, size_t length, void* self) {
    static_cast<Parser*>(self)->open_.cells.emplace_back(
        trim_cell({static_cast<const char*>(bytes), length}));
  }

  static void end_row(int ending, void* self) {
    Parser& parser = *static_cast<Parser*>(self);
    const int previous = std::exchange(parser.last_ending_, ending);
    if (previous == '\r' && ending == '\n' && parser.open_.cells.empty()) return;
    Row row = std::exchange(parser.open_, {parser.open_.number + 1});
    if (row.width() > 0) parser.ready_.push_back(std::move(row));
    parser.row_bytes_ = 0;
  }

  InputFile file_;
  std::string encoding_;
  Utf8Converter converter_;
  int64_t offset_;
  csv_parser csv_{};
  Row open_{1};
  std::deque<Row> ready_;
  int64_t row_bytes_ = 0;
  int last_ending_ = 0;
  std::string fault_;
  bool ended_ = false;
};

RowReader::RowReader(const InputFile& file, const std::string& encoding, char delimiter)
    : parser_(std::make_unique<Parser>(file, find_start(file, encoding), delimiter)) {}

RowReader::~RowReader() = default;

bool RowReader::next(Row& row) { return parser_->next(row); }

}  // namespace nntrainer
