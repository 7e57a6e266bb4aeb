#include "language/samples/rows.h"

#include <algorithm>
#include <utility>

#include "base/system/optional_library.h"
#include "data/preprocessing/readers.h"
#include "data/text/encoding.h"
#include "language/samples/dialects.h"
#include "text/datum_json.h"
#include "text/unicode.h"

namespace nntrainer::language {
namespace {

constexpr int64_t kChunkBytes = 16 << 10;
constexpr size_t kLongestCharacter = 4;

void deliver(const RowSink& sink, const std::function<Datum()>& row, const std::string& place) {
  try {
    sink(row(), place);
  } catch (const Error& error) {
    throw error.at(place);
  }
}

/// Finds where each object at the top ends, so that a file of any size is parsed a row at a time.
/// Rows may stand in a list, and a list of messages is one row.
class RowFinder {
 public:
  RowFinder(const std::string& name, const RowSink& sink) : name_(name), sink_(sink) {}

  void take(char byte) {
    row_.empty() ? between_rows(byte) : inside_row(byte);
    line_ += byte == '\n' ? 1 : 0;
  }

  void finish() {
    if (!row_.empty()) end_row();
    if (list_line_ > 0)
      throw invalid("the list that starts here is never closed").at(place(list_line_));
  }

 private:
  std::string place(int64_t line) const { return cat(name_, " line ", line); }

  void between_rows(char byte) {
    if (byte == '{') {
      row_line_ = line_;
      inside_row(byte);
    } else if (byte == '[' && list_line_ == 0) {
      list_line_ = line_;
    } else if (byte == ']' && list_line_ > 0) {
      const auto row = [&] { return Datum::Members{{"messages", std::exchange(messages_, {})}}; };
      if (!messages_.empty()) deliver(sink_, row, place(list_line_));
      list_line_ = message_bytes_ = 0;
    } else if (std::string_view(" \t\n,").find(byte) == std::string_view::npos) {
      throw invalid(
          "this is not a JSON object; write one for each sample, such as {\"text\": \"...\"}")
          .at(place(line_));
    }
  }

  void inside_row(char byte) {
    row_ += byte;
    if (std::ssize(row_) + message_bytes_ > kMostRowBytes)
      throw invalid("the row is past the limit of ", kMostRowBytes,
                    " bytes; is a bracket left open?")
          .at(place(row_line_));
    if (std::exchange(escapes_, false)) return;
    if (in_string_) {
      escapes_ = byte == '\\';
      in_string_ = byte != '"';
      if (byte == '\n') end_row();  // which is damaged
      return;
    }
    in_string_ = byte == '"';
    depth_ += byte == '{' ? 1 : byte == '}' ? -1 : 0;
    if (depth_ == 0) end_row();
  }

  void end_row() {
    const RowSink sort = [&](const Datum& row, const std::string& where) {
      if (list_line_ == 0 || !row["role"].or_else(row["from"]).is_given()) return sink_(row, where);
      messages_.push_back(row);
      message_bytes_ += std::ssize(row_);
    };
    deliver(sort, [&] { return parse_json(row_); }, place(row_line_));
    row_.clear();
  }

  const std::string& name_;
  const RowSink& sink_;
  std::string row_;
  Datum::List messages_;
  int64_t message_bytes_ = 0;
  int64_t line_ = 1;
  int64_t row_line_ = 0;
  int64_t list_line_ = 0;  // 0 outside a list
  int64_t depth_ = 0;
  bool in_string_ = false;
  bool escapes_ = false;
};

}  // namespace

void read_text_pieces(const InputFile& file, const Properties& keys,
                      const std::function<void(std::string_view)>& sink) {
  std::string encoding = keys.has("encoding") ? keys.text("encoding") : "UTF-8";
  int64_t offset = read_byte_order_mark(file, encoding);
  Utf8Converter converter(encoding);
  LineEnds line_ends;
  int64_t line = 1;
  for (bool last = false; !last;) {
    const std::string chunk = file.text(offset, std::min(kChunkBytes, file.size() - offset));
    last = offset + std::ssize(chunk) == file.size();
    std::string_view rest = chunk;
    std::string text = line_ends.plain(converter.convert(rest, last));
    offset += std::ssize(chunk) - std::ssize(rest);
    const bool has_zero = text.find('\0') != std::string::npos;
    text.resize(std::min(text.find('\0'), text.size()));
    require_utf8_text(text);  // iconv lets sequences past the last code point through
    sink(text);
    line += std::ranges::count(text, '\n');
    if (!has_zero && rest.size() < (last ? 1 : kLongestCharacter)) continue;
    throw invalid(
        has_zero
            ? "there is a zero byte, so the file is damaged, not text, or needs encoding = utf-16le"
            : cat("the text is not ", encoding,
                  "; save it as UTF-8, or name its encoding, as in encoding = windows-1252"))
        .at(cat(file.name(), " line ", line));
  }
}

void read_json_rows(const InputFile& file, const Properties& keys, const RowSink& sink) {
  RowFinder finder(file.name(), sink);
  read_text_pieces(file, keys, [&](std::string_view text) {
    for (const char byte : text) finder.take(byte);
  });
  finder.finish();
}

void read_table_rows(const InputFile& file, const Properties& keys, const RowSink& sink) {
  std::vector<std::string> header;
  const auto is_known = [&](const std::string& cell) {
    return keys.has("text_column") ? column_key(cell) == column_key(keys.text("text_column"))
                                   : holds_samples(cell);
  };
  optional_library<TableReader>().read_text_rows(
      file, keys, is_known, [&](int64_t number, const std::vector<std::string>& cells) {
        if (header.empty()) header = cells;
        if (cells == header) return;  // which files that were joined repeat
        const auto row = [&] {
          if (cells.size() > header.size())
            throw invalid("the row has ", cells.size(), " cells, but the header ", header.size(),
                          "; quote the cells that hold the delimiter");
          Datum::Members members;
          for (size_t k = 0; k < header.size(); ++k) {
            const std::string cell = k < cells.size() ? LineEnds().plain(cells[k]) : "";
            require_utf8_text(cell);
            members.emplace_back(trim(header[k]), cell);
          }
          return members;
        };
        deliver(sink, row, cat(file.name(), " row ", number));
      });
}

}  // namespace nntrainer::language
