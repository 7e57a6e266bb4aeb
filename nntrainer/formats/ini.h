#pragma once

#include <string>
#include <string_view>

#include "base/keys/description.h"

namespace nntrainer {

inline constexpr size_t kMaxIniBytes = size_t{8} << 20;
/// iniparser's limit. Continued lines count together.
inline constexpr size_t kMaxIniLineBytes = 1022;
inline constexpr size_t kMaxIniSections = 20000;
inline constexpr size_t kMaxIniSectionKeys = 256;

/// Checks the syntax only: a Model checks keys and values. Relative paths in the result start from
/// the file's directory. A comment that may cut a path or other free text short is an error.
Description read_ini(const std::string& path);

/// The same for text in memory. `file` names it in messages.
Description parse_ini(std::string_view text, const std::string& file = "model.ini");

/// Text that `parse_ini` reads back as the same sections. Throws if the dialect cannot hold them.
std::string format_ini(const Description& description);

}  // namespace nntrainer
