#include "language/samples/samples.h"

#include <algorithm>
#include <utility>

#include "base/system/log.h"
#include "language/samples/dialects.h"
#include "language/samples/rows.h"
#include "model/language_model.h"
#include "text/unicode.h"

namespace nntrainer::language {
namespace {

constexpr int64_t kTextWindow = 512;
constexpr size_t kTextPieceBytes = 16 << 10;

/// The last place where a word ends before white space. The tokens of real models do not reach
/// across that.
size_t last_word_end(std::string_view text, size_t not_before) {
  for (size_t at = text.size(); at-- > std::max<size_t>(not_before, 1);) {
    if ((text[at] == ' ' || text[at] == '\n') &&
        category_of(character_at(text, previous_character(text, at)).code)[0] == 'L')
      return at;
  }
  return 0;
}

class SampleReader {
 public:
  SampleReader(const InputFile& file, std::time_t written, const Properties& keys,
               const ChatFormat& format, const Config& config, const SampleSink& sink)
      : file_(file),
        keys_(keys),
        format_(format),
        config_(config),
        sink_(sink),
        limit_(keys.has("max_length") ? keys.integer("max_length") : config.context),
        written_(written) {
    if (limit_ > config.context)
      throw keys.error("max_length", "is more than the model's context of ", config.context,
                       " tokens");
    if (limit_ < 2 + std::ssize(format.tokenizer().prefix()))
      throw keys.error("max_length", "leaves no room for a token to score");
  }

  void run() {
    const std::string extension = extension_of(file_.name());
    const RowSink take = [&](const Datum& row, const std::string& place) { take_row(row, place); };
    refuse_lfs_pointer(file_);
    if (extension == ".jsonl" || extension == ".json" || extension == ".ndjson" ||
        file_.name() == kSamplesInMemory) {
      read_json_rows(file_, keys_, take);
    } else if (extension == ".csv" || extension == ".tsv") {
      read_table_rows(file_, keys_, take);
    } else if (extension == ".txt" || extension == ".md" || extension == ".text") {
      read_plain_text();
    } else {
      throw invalid(
          "a language model reads .jsonl, .json, .csv, .tsv, .txt and .md files, or arrays of "
          "tokens with --labels");
    }
    for (const auto& [what, tally] : changes_)
      log_warning(tally.first, " ", what, "; the first is ", tally.second);
    if (samples_ == 0) throw invalid("there is no sample with a token to score");
  }

 private:
  void report(const std::string& what, const std::string& place) {
    ++changes_.try_emplace(what, 0, place).first->second.first;
  }

  /// Returns false if no token is scored. The first has nothing to follow from.
  bool emit(std::span<const MarkedToken> tokens, const std::string& place) {
    std::vector<int32_t> ids;
    std::vector<uint8_t> scored;
    for (const auto& [id, marks] : tokens) {
      if (id >= config_.vocabulary)
        throw invalid("the tokenizer gives the token ", id, ", but the model has only ",
                      config_.vocabulary);
      scored.push_back(!ids.empty() && (marks & kScored) != 0 ? 1 : 0);
      ids.push_back(id);
    }
    if (std::ranges::count(scored, 1) == 0) return false;
    ++samples_;
    sink_({place, ids, scored, [&](int32_t id) { return format_.tokenizer().bytes_of(id); }});
    return true;
  }

  /// Takes whole windows from the front. Each starts as a text does, and leaves something to score.
  void emit_windows(Tokens& tokens, int64_t window, const std::string& place) {
    const std::vector<int32_t>& prefix = format_.tokenizer().prefix();
    int64_t first = 0;
    while (std::ssize(tokens) - first > window) {
      const bool leaves_one = prefix.empty() && std::ssize(tokens) - first == window + 1;
      emit(std::span(tokens).subspan(first, window), place);
      first += window - std::ssize(prefix) - (leaves_one ? 1 : 0);
      for (size_t k = 0; k < prefix.size(); ++k) tokens[first + k] = {prefix[k], 0};
    }
    tokens.erase(tokens.begin(), tokens.begin() + first);
  }

  void take_row(const Datum& row, const std::string& place) {
    const Example example = read_example(row, keys_.text("text_column"));
    if (example.lacks_answer) return report("rows with an empty answer were left out", place);
    if (example.chat.messages.empty()) {
      if (example.plain.empty()) return report("empty texts were left out", place);
      Tokens tokens = format_.encode_text(example.plain, true);
      if (std::ssize(tokens) > limit_)
        report(cat("texts were cut into windows of max_length = ", limit_), place);
      emit_windows(tokens, limit_, place);
      if (!emit(tokens, place)) report("texts of one token were left out", place);
      return;
    }
    const bool is_chat = format_.has_template() || example.plain.empty();
    const Tokens tokens = is_chat ? format_.encode_sample(example.chat, written_)
                                  : format_.encode_text(example.plain, true);
    if (std::ssize(tokens) > limit_) return take_long_chat(tokens, place);
    if (!emit(tokens, place))
      throw invalid(
          "the chat has no answer to learn; add a message of the assistant, or remove the row");
  }

  void take_long_chat(const Tokens& tokens, const std::string& place) {
    if (keys_.word("too_long") == "error") {
      throw invalid("the chat has ", tokens.size(), " tokens, but ",
                    keys_.has("max_length") ? "max_length" : "the model's context", " is ", limit_,
                    "; shorten it, or set too_long = cut or skip under [train_set]");
    }
    const bool is_kept =
        keys_.word("too_long") == "cut" && emit(std::span(tokens).first(limit_), place);
    report(is_kept ? cat("chats were cut to ", limit_, " tokens")
                   : cat("chats of over ", limit_, " tokens were left out"),
           place);
  }

  void read_plain_text() {
    const int64_t window = keys_.has("max_length") ? limit_ : std::min(limit_, kTextWindow);
    Tokens tokens;
    std::string pending;
    bool has_begun = false;
    const auto encode = [&](size_t bytes) {
      const MarkedText text(std::string_view(pending).substr(0, bytes), kScored);
      if (!has_begun && (text.bytes.starts_with("{\"") || text.bytes.starts_with("[{\"")))
        throw invalid(
            "this looks like JSON, which would be learnt as plain text; end its name in .jsonl");
      const Tokens more = std::exchange(has_begun, true)
                              ? format_.tokenizer().encode(text, Lead::kInside)
                              : format_.encode_text(text, false);
      tokens.insert(tokens.end(), more.begin(), more.end());
      pending.erase(0, bytes);
      emit_windows(tokens, window, file_.name());
    };
    read_text_pieces(file_, keys_, [&](std::string_view piece) {
      pending += piece;
      if (pending.size() < kTextPieceBytes) return;
      const size_t end = pending.size() > 16 * kTextPieceBytes
                             ? pending.size()
                             : last_word_end(pending, pending.size() - piece.size());
      if (end > 0) encode(end);
    });
    encode(pending.size());
    emit(tokens, file_.name());
  }

  const InputFile& file_;
  const Properties& keys_;
  const ChatFormat& format_;
  const Config& config_;
  const SampleSink& sink_;
  int64_t limit_;
  std::time_t written_;
  int64_t samples_ = 0;
  std::map<std::string, std::pair<int64_t, std::string>> changes_;  // how often, and where first
};

}  // namespace

void read_samples(const InputFile& file, std::time_t written, const Properties& keys,
                  const ChatFormat& format, const Config& config, const SampleSink& sink) {
  try {
    SampleReader(file, written, keys, format, config, sink).run();
  } catch (const Error& error) {
    throw error.at(file.name());
  }
}

}  // namespace nntrainer::language
