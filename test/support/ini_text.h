#pragma once

#include <algorithm>

#include "formats/ini.h"

namespace nntrainer::test {

/// Tests write INI text with spaces for line breaks: "[model] loss=mse [x] type=input".
inline std::string ini_lines(std::string words) {
  std::replace(words.begin(), words.end(), ' ', '\n');
  return words;
}

inline Description ini(std::string words) { return parse_ini(ini_lines(std::move(words))); }

}  // namespace nntrainer::test
