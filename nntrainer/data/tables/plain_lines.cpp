#include "data/tables/plain_lines.h"

#include <fast_float/fast_float.h>

#include <cmath>
#include <limits>

namespace nntrainer {
namespace {

constexpr int64_t kLongestCell = 100;

}  // namespace

PlainLines::PlainLines(char delimiter, std::vector<int64_t> places)
    : delimiter_(delimiter), places_(std::move(places)), words_(places_.size()) {}

/// Gives where it ends, or null. A serial monitor's times end in '>'.
const char* PlainLines::read_word(const char* first, const char* end,
                                  std::string_view& word) const {
  const bool is_quoted = first != end && *first == '"';
  if (is_quoted) ++first;
  const char* last = first;
  while (last != end && *last >= ' ' && *last <= '~' && *last != '"' && *last != '>' &&
         *last != delimiter_)
    ++last;
  word = {first, last};
  if (word.empty() || word.front() == ' ' || word.back() == ' ') return nullptr;
  if (!is_quoted) return last;
  return last != end && *last == '"' ? last + 1 : nullptr;
}

[[gnu::flatten]] size_t PlainLines::read(std::string_view text, bool is_point,
                                         std::span<double> numbers) {
  const char* at = text.data();
  const char* const end = at + text.size();
  const char delimiter = delimiter_;
  const std::span<const int64_t> places = places_;
  for (size_t column = 0; column < places.size(); ++column) {
    if (column > 0) {
      if (at == end || *at != delimiter) return 0;
      ++at;
    }
    if (at != end && *at == ' ') ++at;
    if (places[column] == kWord) {
      at = read_word(at, end, words_[column]);
      if (at == nullptr) return 0;
      continue;
    }
    double number = 0;
    const auto [last, error] = fast_float::from_chars(at, end, number);
    if (error != std::errc() || !(std::abs(number) <= std::numeric_limits<float>::max()) ||
        last - at > kLongestCell || (!is_point && last - at >= 4 && last[-4] == '.')) {
      return 0;
    }
    numbers[places[column]] = number;
    at = last;
  }
  if (at != end && *at == '\r') ++at;
  return at != end && *at == '\n' ? at + 1 - text.data() : 0;
}

bool is_ascii(std::string_view text) {
  uint8_t bits = 0;
  const char* bytes = text.data();
#pragma omp simd reduction(| : bits)
  for (size_t i = 0; i < text.size(); ++i) bits |= static_cast<uint8_t>(bytes[i]);
  return bits < 0x80;
}

}  // namespace nntrainer
