#include "data/tables/table_numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

#include "base/text.h"

namespace nntrainer {
namespace {

constexpr size_t kLongestNumber = 400;

std::optional<double> plain_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) return std::nullopt;
  if (error == std::errc()) return number;
  return lower_case(text).find("e-") != std::string::npos ? 0 : HUGE_VAL;
}

void replace_all(std::string& text, std::string_view from, char to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + 1)) {
    text[at] = to;
    text.erase(at + 1, from.size() - 1);
  }
}

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// `text` has spaces for all marks that can only group thousands.
std::optional<double> read_with(std::string text, char mark, char grouping) {
  std::replace(text.begin(), text.end(), grouping, ' ');
  std::replace(text.begin(), text.end(), mark, '.');
  const size_t first = std::min(text.find_first_not_of("+-"), text.size());
  const size_t point = std::min(text.find('.'), text.size());
  if (text.find(' ', point) != std::string::npos) return std::nullopt;
  const std::vector<std::string> groups = split(text.substr(first, point - first), ' ');
  for (size_t k = 0; groups.size() > 1 && k < groups.size(); ++k) {
    const std::string& group = groups[k];
    if (!is_digits(group) || (k == 0 ? group.size() > 3 || group[0] == '0' : group.size() != 3))
      return std::nullopt;
  }
  std::erase(text, ' ');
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
  replace_all(text, "\u2212", '-');
  for (const std::string_view grouping : {"\u00a0", "\u202f", "\u2009", "\u2019", "'"})
    replace_all(text, grouping, ' ');
  with_point = read_with(text, '.', ',');
  with_comma = read_with(text, ',', '.');
}

}  // namespace nntrainer
