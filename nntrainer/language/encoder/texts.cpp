#include "language/encoder/texts.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/system/log.h"
#include "data/preprocessing/reader_memory.h"
#include "language/samples/rows.h"
#include "text/datum_json.h"
#include "text/tokens/tokenizer.h"
#include "text/unicode.h"

namespace nntrainer::language {
namespace {

using Cells = std::vector<std::pair<std::string, std::string>>;

std::string cell_of(const Datum& value) {
  return value.is_text() ? value.text() : value.is_given() ? json_text(value).bytes : "";
}

/// A list of numbers, such as several labels at once, gives a column for each.
Cells cells_of(const Datum& object) {
  Cells cells;
  for (const auto& [key, value] : object.members()) {
    if (!value.is_list() || !std::ranges::all_of(value.items(), &Datum::is_number)) {
      cells.emplace_back(key.text(), cell_of(value));
      continue;
    }
    for (size_t k = 0; k < value.items().size(); ++k)
      cells.emplace_back(cat(key.text(), " ", k), cell_of(value.items()[k]));
  }
  return cells;
}

void read_lines(const InputFile& file, const Properties& keys, const TextInput::ObjectSink& sink) {
  std::string line;
  int64_t number = 0;
  const auto end_line = [&] {
    ++number;
    if (!trim(line).empty()) sink(number, {{"text", line}});
    line.clear();
  };
  read_text_pieces(file, keys, [&](std::string_view text) {
    for (const char byte : text) byte == '\n' ? end_line() : line.push_back(byte);
    if (std::ssize(line) > kMostRowBytes)
      throw invalid("line ", number + 1, " is past the limit of ", kMostRowBytes, " bytes");
  });
  end_line();
}

class Texts final : public TextInput {
 public:
  explicit Texts(std::shared_ptr<const EncoderFiles> encoder) : encoder_(std::move(encoder)) {}

  Tokenize tokenizer(const Properties& keys, int64_t memory_limit) const override {
    require_memory(encoder_->folder.tokenizer_bytes(), memory_limit, "the tokenizer");
    const auto tokenizer = std::make_shared<Tokenizer>(encoder_->folder.read_text().tokenizer);
    int64_t limit = encoder_->positions - encoder_->first_position;
    if (keys.has("max_length")) limit = std::min(limit, keys.integer("max_length"));
    const int64_t room = limit - std::ssize(tokenizer->prefix()) - std::ssize(tokenizer->suffix());
    if (room < 1) throw keys.error("max_length", "leaves no room beside the special tokens");
    const std::string too_long = keys.has("too_long") ? keys.word("too_long") : "cut";
    return [=, has_warned = false](const std::string& text) mutable {
      require_utf8_text(text);
      const Tokens own = tokenizer->encode(MarkedText(text, kOnlyText));
      if (std::ssize(own) > room && too_long == "error")
        throw invalid("the text has more tokens than the ", limit, " that fit; set too_long = cut");
      if (std::ssize(own) > room && !std::exchange(has_warned, true))
        log_info("texts of more than ", limit, " tokens are ",
                 too_long == "cut" ? "cut" : "skipped");
      if (std::ssize(own) > room && too_long == "skip") return std::vector<int32_t>();
      std::vector<int32_t> ids = tokenizer->prefix();
      for (const auto& token : std::span(own).first(std::min(std::ssize(own), room)))
        ids.push_back(token.id);
      ids.insert(ids.end(), tokenizer->suffix().begin(), tokenizer->suffix().end());
      return ids;
    };
  }

  void read_objects(const InputFile& file, const Properties& keys,
                    const ObjectSink& sink) const override {
    if (extension_of(file.name()) == ".txt") return read_lines(file, keys, sink);
    read_json_rows(file, keys, [&](const Datum& row, const std::string& place) {
      sink(parse_integer(place.substr(place.rfind(' ') + 1)), cells_of(row));
    });
  }

 private:
  std::shared_ptr<const EncoderFiles> encoder_;
};

}  // namespace

std::shared_ptr<const TextInput> text_input(std::shared_ptr<const EncoderFiles> encoder) {
  return std::make_shared<Texts>(std::move(encoder));
}

}  // namespace nntrainer::language
