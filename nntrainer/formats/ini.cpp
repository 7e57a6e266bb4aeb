// A pass over the lines, for what iniparser would lose: line numbers, the spelling of section
// names, what is repeated, and text that a quote, a comment or a backslash cuts off.

#include "formats/ini.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/system/file.h"
#include "formats/ini_values.h"

namespace nntrainer {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kCommentMarks = "#;";
constexpr size_t kNowhere = std::string_view::npos;

bool is_quote(char c) { return c == '"' || c == '\''; }
bool is_control(unsigned char c) { return c < ' ' && c != '\t'; }

bool is_blank_or_comment(std::string_view text) {
  text = trim(text);
  return text.empty() || kCommentMarks.find(text.front()) != kNowhere;
}

/// Whether the line ends in a backslash that is no part of a comment.
bool continues(std::string_view line) {
  if (!line.ends_with('\\') || line.find('=') == kNowhere) return false;
  const std::string_view value = trim(line.substr(line.find('=') + 1));
  return is_quote(value.front()) ? value.find(value.front(), 1) == kNowhere
                                 : value.find_first_of(kCommentMarks) == kNowhere;
}

void check_quotes(std::string_view value) {
  if (value.empty() || !is_quote(value.front())) return;
  const size_t close = value.find(value.front(), 1);
  if (close == kNowhere) throw invalid("the quote in ", value, " is not closed");
  if (!is_blank_or_comment(value.substr(close + 1)))
    throw invalid("text follows the closing quote in ", value, "; quote the whole value");
}

/// Whether a value of this key is still valid when its end is cut off.
bool takes_free_text(std::string_view key) {
  constexpr std::string_view kKeys =
      " backbone checkpoint class_weights classes cut delta group_column ignore_columns"
      " label_column labeldata labels lora mask output plot save save_delta stop system testdata"
      " text_column train train_from traindata validdata weight_name weights ";
  return key.ends_with("path") || kKeys.find(cat(' ', key, ' ')) != kNowhere;
}

/// As in `run#2`, `C#, F#`, `Room #1` or `id, #`, but not in `data.csv  # the first day`.
bool may_belong_to_text(std::string_view value, size_t mark) {
  const std::string_view before = value.substr(0, mark);
  const std::string_view after = value.substr(mark + 1);
  return trim(before) == before || trim(before).ends_with(',') || after.empty() ||
         after.find_first_of("0123456789,") == 0;
}

/// Whether a start of the value that goes past the mark names a file or folder.
bool belongs_to_path(std::string_view value, size_t mark, const fs::path& folder) {
  const size_t comma = value.rfind(',', mark);
  const size_t item = comma == kNowhere ? 0 : comma + 1;
  for (size_t end = mark; end < value.size();) {
    end = std::min(value.find_first_of("/, \t", end + 1), value.size());
    for (const size_t start : {size_t{0}, item}) {
      const fs::path path = trim(value.substr(start, end - start));
      std::error_code error;
      if (fs::exists(folder / path, error) || fs::exists(path, error)) return true;
    }
  }
  return false;
}

/// NNTrainer's files have comments such as `unit = 10#note`, so those stay.
void check_comment(std::string_view key, std::string_view value, const fs::path& folder) {
  const size_t mark = value.find_first_of(kCommentMarks);
  if (mark == kNowhere || mark == 0 || is_quote(value.front())) return;
  if (!(takes_free_text(key) && may_belong_to_text(value, mark)) &&
      !belongs_to_path(value, mark, folder)) {
    return;
  }
  throw invalid(value[mark], " starts a comment, which would cut ", key, " = ", value, " to ",
                trim(value.substr(0, mark)),
                "; quote the value, with any comment after the quotes");
}

class Reader {
 public:
  Reader(std::string_view text, const std::string& file) : rest_(text) { description_.file = file; }

  Description read() {
    while (!rest_.empty()) {
      const std::string_view line = next_line();
      if (is_blank_or_comment(line)) continue;
      const int first_line = line_;
      const bool is_header = line.starts_with('[');
      try {
        const std::string whole = with_continuations(line);
        is_header ? add_section(whole) : add_entry(whole, first_line);
      } catch (const Error& error) {
        throw error.at(is_header ? cat(description_.file, ":", first_line) : place(first_line));
      }
    }
    parse_ini_values(description_);
    return std::move(description_);
  }

 private:
  std::string place(int line) const {
    const std::vector<Section>& sections = description_.sections;
    return cat(description_.file, ":", line,
               sections.empty() ? "" : cat(" [", sections.back().name, "]"));
  }

  std::string_view next_line() {
    const size_t end = std::min(rest_.find_first_of("\r\n"), rest_.size());
    const std::string_view line = rest_.substr(0, end);
    rest_.remove_prefix(end);
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<size_t>(1, rest_.size()));
    ++line_;
    return trim(line);
  }

  std::string with_continuations(std::string_view line) {
    std::string whole(line);
    while (whole.size() <= kMaxIniLineBytes && continues(whole)) {
      const std::string_view next = next_line();
      const bool is_entry = next.substr(0, next.find_first_of(kCommentMarks)).find('=') != kNowhere;
      if (is_blank_or_comment(next) || is_entry || next.starts_with('[')) {
        throw invalid(
            "the final backslash continues the value, but no more of it follows; "
            "remove the backslash or quote the value");
      }
      whole.pop_back();
      whole += next;
    }
    if (whole.size() > kMaxIniLineBytes) {
      throw invalid("the line is too long; the limit is ", kMaxIniLineBytes,
                    " bytes, with continued lines counted together");
    }
    if (std::ranges::any_of(whole, is_control))
      throw invalid("the line holds a control character; a model file is plain UTF-8 text");
    return whole;
  }

  void add_section(std::string_view line) {
    const size_t close = line.find(']');
    if (close == kNowhere || !is_blank_or_comment(line.substr(close + 1)))
      throw invalid("'", line, "' is no section header; write [name] on a line of its own");
    const std::string name(trim(line.substr(1, close - 1)));
    if (name.empty()) throw invalid("the section [] has no name; give it one");
    if (!is_utf8(name)) throw invalid("the section's name is not UTF-8; save the file as UTF-8");
    if (description_.sections.size() == kMaxIniSections)
      throw invalid("there are too many sections; the limit is ", kMaxIniSections);
    if (const auto [first, is_new] = headers_.emplace(lower_case(name), line_); !is_new) {
      throw invalid("the section [", name, "] appears twice, first on line ", first->second,
                    "; rename or remove one");
    }
    description_.sections.push_back({name, {}, description_.file, line_});
  }

  void add_entry(std::string_view line, int number) {
    const size_t equals = line.find('=');
    const std::string key = lower_case(trim(line.substr(0, equals)));
    if (equals == kNowhere || key.empty() || key.find_first_of("#;\\") != kNowhere)
      throw invalid("cannot read '", line, "'; write key = value, [section] or # comment");
    if (description_.sections.empty())
      throw invalid("the key ", key, " stands before any section; put it under one");
    Section& section = description_.sections.back();
    if (const Entry* first = section.find(key)) {
      throw invalid("the key ", key, " appears twice, first on line ", first->line, "; remove one");
    }
    if (section.entries.size() == kMaxIniSectionKeys)
      throw invalid("the section has too many keys; the limit is ", kMaxIniSectionKeys);
    const std::string_view value = trim(line.substr(equals + 1));
    check_quotes(value);
    check_comment(key, value, fs::path(description_.file).parent_path());
    section.entries.push_back({key, std::string(value), number});
  }

  std::string_view rest_;
  int line_ = 0;
  std::map<std::string, int> headers_;
  Description description_;
};

std::string spell_value(const std::string& value) {
  const bool bare = value.find_first_of("#;\"'\\") == kNowhere && trim(value) == value;
  const char quote = value.find('"') == kNowhere ? '"' : '\'';
  return bare ? value : cat(quote, value, quote);
}

bool same_text(const Section& a, const Section& b) {
  return a.name == b.name && std::ranges::equal(a.entries, b.entries, [](auto& x, auto& y) {
           return x.key == y.key && x.value == y.value;
         });
}

}  // namespace

Description parse_ini(std::string_view text, const std::string& file) {
  if (text.size() > kMaxIniBytes)
    throw invalid("the file is too large; the limit is ", kMaxIniBytes >> 20, " MiB").at(file);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
      text.substr(0, 2).find('\0') != kNowhere) {
    throw invalid("the file is UTF-16 or binary; save it as UTF-8 text").at(file);
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return Reader(text, file).read();
}

Description read_ini(const std::string& path) {
  Description description = parse_ini(InputFile(path).read_all(kMaxIniBytes), path);
  description.directory = fs::path(path).parent_path().string();
  return description;
}

std::string format_ini(const Description& description) {
  std::string text;
  for (const Section& section : description.sections) {
    std::string lines = cat("[", section.name, "]\n");
    for (const Entry& entry : section.entries)
      lines += cat(entry.key, " = ", spell_value(entry.value), "\n");
    const std::vector<Section> reread = parse_ini(lines, "as INI text").sections;
    if (reread.size() != 1 || !same_text(reread.front(), section))
      throw invalid("an INI file cannot hold this name or one of its values").at(section.place());
    text += cat(text.empty() ? "" : "\n", lines);
  }
  return text;
}

}  // namespace nntrainer
