#include "data/tables/table_numbers.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "base/text.h"

namespace nntrainer {
namespace {

constexpr size_t kLongestNumber = 400;
constexpr std::pair<std::string_view, std::string_view> kPlainSpellings[] = {
    {"\u2212", "-"}, {"\u00a0", " "}, {"\u202f", " "},
    {"\u2009", " "}, {"\u2019", " "}, {"'", " "}};

std::optional<double> plain_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) return std::nullopt;
  if (error == std::errc()) return number;
  return lower_case(text).find("e-") != std::string::npos ? 0 : HUGE_VAL;
}

/// Whether spaces divide these digits as in "12 345 678".
bool is_in_thousands(std::string_view digits) {
  for (size_t k = 0; k < digits.size(); ++k) {
    const bool is_gap = k > 0 && (digits.size() - k) % 4 == 0;
    if (is_gap ? digits[k] != ' ' : digits[k] < '0' || digits[k] > '9') return false;
  }
  return digits.size() % 4 != 0 && digits[0] != '0';
}

/// `text` has spaces for all marks that can only group thousands.
std::optional<double> read_with(std::string text, char mark, char grouping) {
  std::ranges::replace(text, grouping, ' ');
  std::ranges::replace(text, mark, '.');
  const size_t first = std::min(text.find_first_not_of("+-"), text.size());
  const size_t point = std::min(text.find('.'), text.size());
  if (text.find(' ') < point && is_in_thousands(text.substr(first, point - first)))
    text.erase(std::remove(text.begin(), text.begin() + point, ' '), text.begin() + point);
  return plain_number(text);
}

}  // namespace

Readings::Readings(std::string_view cell) {
  if (cell.size() > kLongestNumber) return;
  if (const std::optional<double> number = plain_number(cell)) {
    // Nearly all cells end here.
    const size_t point = cell.find('.');
    with_point = number;
    if (point == std::string_view::npos) with_comma = number;
    if (point == std::string_view::npos || cell.size() - point != 4) return;
  }
  std::string text(cell);
  for (const auto& [typeset, plain] : kPlainSpellings) {
    for (size_t at = 0; (at = text.find(typeset, at)) != std::string::npos;)
      text.replace(at, typeset.size(), plain);
  }
  with_point = read_with(text, '.', ',');
  with_comma = read_with(text, ',', '.');
}

bool is_missing(std::string_view cell) {
  constexpr std::string_view kMarks[] = {"",     "?",   "NA",  "N/A",  "n/a",
                                         "#N/A", "NaN", "nan", "NULL", "null"};
  return std::ranges::count(kMarks, cell) > 0;
}

bool is_word(std::string_view cell) {
  return !is_missing(cell) && !is_number(cell) && lower_case(cell) != "true" &&
         lower_case(cell) != "false";
}

bool is_number(std::string_view cell) {
  const Readings readings(cell);
  return readings.with_point || readings.with_comma;
}

}  // namespace nntrainer
