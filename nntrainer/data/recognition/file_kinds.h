#pragma once

#include <optional>
#include <string>

#include "base/numbers.h"
#include "base/system/file.h"

namespace nntrainer {

// What tells the kinds of sample file apart, without the libraries that read them.

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";
inline constexpr int64_t kIdxMagicBytes = 4;

enum class FileKind { kOther, kImage, kSound, kTable };

/// By its name, whether or not its format is read.
FileKind kind_of(const std::string& path);
/// Throws, with what to do, if its name shows a format that is not read.
void refuse_unread(const std::string& path);
bool is_gzip(const InputFile& file);
/// Absent unless an IDX file can start with these `kIdxMagicBytes`.
std::optional<NumberFormat> idx_format(std::string_view magic);
/// By its name or its start. It may be gzipped.
bool is_idx(const InputFile& file);

}  // namespace nntrainer
