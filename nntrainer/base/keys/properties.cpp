#include "base/keys/properties.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <locale>
#include <sstream>

namespace nntrainer {
namespace {

constexpr int64_t kLargestCount = std::numeric_limits<int32_t>::max();

const Key* find_key(const Keys& keys, std::string_view name) {
  for (const Key& key : keys) {
    if (key.name == name) return &key;
  }
  return nullptr;
}

std::vector<std::string> list_items(std::string_view value) {
  std::string bare(value);
  std::erase_if(bare, [](char c) { return c == '[' || c == ']'; });
  if (trim(bare).empty()) return {};
  return split(bare, ',');
}

int64_t parse_from(std::string_view text, int64_t least) {
  const int64_t value = parse_integer(text);
  if (value < least) throw invalid(value, " is too small; use ", least, " or more");
  if (value > kLargestCount) throw invalid(value, " is too large; use at most ", kLargestCount);
  return value;
}

bool parse_flag(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "1") return true;
  if (word == "false" || word == "0") return false;
  throw invalid("use true or false");
}

int64_t parse_bytes(std::string_view text) {
  const std::string size = lower_case(text);
  const size_t digits = std::min(size.find_first_not_of("0123456789."), size.size());
  const std::string_view unit = trim(std::string_view(size).substr(digits));
  const size_t power = unit.empty() ? 0 : std::string_view("kmg").find(unit[0]) + 1;
  const std::string_view tail = unit.substr(power == 0 ? 0 : 1);
  const bool known_unit = tail.empty() || tail == "b" || (power > 0 && tail == "ib");
  if (digits == 0 || !known_unit) {
    throw invalid("use a size such as 96M, where K, M and G are powers of 1024");
  }
  const double bytes = std::ldexp(parse_real(size.substr(0, digits)), 10 * static_cast<int>(power));
  if (bytes < 1 || bytes > 0x1p50) throw invalid("use a size from 1 byte to 2^50 bytes");
  return static_cast<int64_t>(bytes);
}

std::array<int64_t, 4> parse_shape(std::string_view text, bool may_be_open = true) {
  const std::vector<std::string> extents = split(text, ':');
  std::array<int64_t, 4> shape = {1, 1, 1, 1};
  if (extents.size() > shape.size()) throw invalid("use one to four extents, such as 3:32:32");
  for (size_t k = 0; k < extents.size(); ++k) {
    shape[shape.size() - extents.size() + k] =
        may_be_open && extents[k] == "-1" ? -1 : parse_from(extents[k], 1);
  }
  if (std::min({shape[0], shape[1], shape[3]}) < 0 || (shape[2] < 0 && shape[1] != 1))
    throw invalid("only the steps of a recording may be -1, as in 1:-1:COLUMNS");
  return shape;
}

void check_choice(const Key& key, std::string_view value) {
  const std::vector<std::string> owned = split(key.choices, ' ');
  const std::vector<std::string_view> choices(owned.begin(), owned.end());
  const std::string word = lower_case(value);
  if (std::find(choices.begin(), choices.end(), word) == choices.end()) {
    throw invalid("unknown value; ", suggest(word, choices));
  }
}

void check_list(Kind kind, std::string_view value) {
  const std::vector<std::string> items = list_items(value);
  if (items.empty()) throw invalid("the list is empty");
  if (kind == Kind::kPair && items.size() > 2) throw invalid("use one value, or height,width");
  for (const std::string& item : items) {
    if (item.empty()) throw invalid("the list has an empty item");
    if (kind == Kind::kReals) parse_real(item);
    if (kind == Kind::kIndices) parse_from(item, 0);
    if (kind == Kind::kCounts || kind == Kind::kPair) parse_from(item, 1);
  }
}

void check_real(Kind kind, std::string_view text) {
  const double value = parse_real(text);
  if (kind == Kind::kPositive &&
      !(static_cast<float>(value) >= std::numeric_limits<float>::min())) {
    throw invalid("use a number above 0");
  }
  if (kind == Kind::kNonNegative && value < 0) throw invalid("use 0 or more");
  if (kind == Kind::kFraction && (value < 0 || static_cast<float>(value) >= 1)) {
    throw invalid("use a number from 0 up to, but not including, 1");
  }
}

void check_value(const Key& key, std::string_view value) {
  if (value.empty()) throw invalid("the value is empty; give one or remove the key");
  switch (key.kind) {
    case Kind::kText:
    case Kind::kName:
      break;
    case Kind::kChoice:
      check_choice(key, value);
      break;
    case Kind::kFlag:
      parse_flag(value);
      break;
    case Kind::kInteger:
      parse_integer(value);
      break;
    case Kind::kIndex:
      parse_from(value, 0);
      break;
    case Kind::kCount:
      parse_from(value, 1);
      break;
    case Kind::kShape:
    case Kind::kSampleShape:
      parse_shape(value, key.kind == Kind::kSampleShape);
      break;
    case Kind::kBytes:
      parse_bytes(value);
      break;
    case Kind::kNames:
    case Kind::kIndices:
    case Kind::kCounts:
    case Kind::kPair:
    case Kind::kReals:
      check_list(key.kind, value);
      break;
    case Kind::kReal:
    case Kind::kPositive:
    case Kind::kNonNegative:
    case Kind::kFraction:
      check_real(key.kind, value);
      break;
  }
}

}  // namespace

Keys operator+(Keys keys, const Keys& more) {
  for (const Key& key : more) {
    if (find_key(keys, key.name) == nullptr) keys.push_back(key);
  }
  return keys;
}

void check_entry(const Keys& keys, std::string_view key, std::string_view value) {
  const Key* declared = find_key(keys, key);
  if (declared == nullptr) {
    std::vector<std::string_view> names;
    for (const Key& known : keys) names.push_back(known.name);
    throw invalid("unknown key ", key, "; ", suggest(key, names));
  }
  try {
    check_value(*declared, value);
  } catch (const Error& error) {
    throw invalid(key, " = ", value, ": ", error.what());
  }
}

int64_t parse_integer(std::string_view text) {
  const bool signed_plus = text.starts_with('+') && !text.starts_with("+-");
  const char* end = text.data() + text.size();
  int64_t value = 0;
  const auto [stop, status] = std::from_chars(text.data() + (signed_plus ? 1 : 0), end, value);
  if (status == std::errc::result_out_of_range) throw invalid(text, " is too large");
  if (status != std::errc() || stop != end) throw invalid("'", text, "' is not a whole number");
  return value;
}

double parse_real(std::string_view text) {
  // A stream, because Android's libc++ has no from_chars for reals and strtod follows the locale.
  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  double value = 0;
  if (!(stream >> value) || !stream.eof()) {
    throw invalid("'", text, "' is not a number; write it like 0.001 or 1e-3");
  }
  if (!(std::abs(value) <= std::numeric_limits<float>::max())) throw invalid(text, " is too large");
  return value;
}

Properties::Properties(Section section, Keys keys)
    : section_(std::move(section)), keys_(std::move(keys)) {
  for (const Entry& entry : section_.entries) {
    try {
      check_entry(keys_, entry.key, entry.value);
    } catch (const Error& error) {
      throw error.at(section_.place(entry.key));
    }
  }
  for (const Key& key : keys_) {
    if (key.fallback == kRequired && !has(key.name)) {
      throw invalid("the key ", key.name, " is missing; add it (", key.help, ")")
          .at(section_.place());
    }
  }
}

Error Properties::error_of_parts(std::string_view key, TextParts parts) const {
  return invalid(key, " = ", text(key), " ", concatenate(parts)).at(section_.place(key));
}

const Key& Properties::declared(std::string_view key) const {
  const Key* found = find_key(keys_, key);
  ensure(found != nullptr, "a key is declared before it is read");
  return *found;
}

std::string Properties::text(std::string_view key) const {
  const std::string_view fallback = declared(key).fallback;
  const Entry* entry = section_.find(key);
  return entry != nullptr ? entry->value : std::string(fallback);
}

std::string Properties::word(std::string_view key) const { return lower_case(text(key)); }

std::vector<std::string> Properties::words(std::string_view key) const {
  return list_items(word(key));
}

bool Properties::flag(std::string_view key) const { return parse_flag(text(key)); }

int64_t Properties::integer(std::string_view key) const {
  return declared(key).kind == Kind::kBytes ? parse_bytes(text(key)) : parse_integer(text(key));
}

std::vector<int64_t> Properties::integers(std::string_view key) const {
  std::vector<int64_t> values;
  for (const std::string& item : list_items(text(key))) values.push_back(parse_integer(item));
  return values;
}

std::array<int64_t, 2> Properties::pair(std::string_view key) const {
  const std::vector<int64_t> values = integers(key);
  ensure(!values.empty(), "a pair has a value or a default");
  return {values.front(), values.back()};
}

std::array<int64_t, 4> Properties::shape(std::string_view key) const {
  return parse_shape(text(key));
}

double Properties::real(std::string_view key) const { return parse_real(text(key)); }

std::vector<double> Properties::reals(std::string_view key) const {
  std::vector<double> values;
  for (const std::string& item : list_items(text(key))) values.push_back(parse_real(item));
  return values;
}

}  // namespace nntrainer
