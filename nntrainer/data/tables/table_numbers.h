#pragma once

#include <optional>
#include <string_view>

namespace nntrainer {

/// What a cell says with each decimal mark. The other mark, spaces and apostrophes may group
/// thousands, so "1,5" has one reading, "15" two equal ones and "1,500" two that differ.
struct Readings {
  std::optional<double> with_point;
  std::optional<double> with_comma;

  explicit Readings(std::string_view cell);
};

bool is_number(std::string_view cell);
/// Empty, or marked as NA, NaN, null or ?.
bool is_missing(std::string_view cell);
/// Neither missing nor a number, nor true or false.
bool is_word(std::string_view cell);

}  // namespace nntrainer
