#pragma once

#include <algorithm>
#include <cstdio>

#include "base/error.h"
#include "base/system/file.h"

namespace nntrainer {

/// A file as a C library's callbacks read it. Nothing is thrown through those.
struct FileCursor {
  InputFile file;
  int64_t position = 0;

  static FileCursor& of(void* self) { return *static_cast<FileCursor*>(self); }

  /// As `fseek`, but true if it worked.
  bool seek(int64_t offset, int origin) {
    const int64_t from = origin == SEEK_SET ? 0 : origin == SEEK_CUR ? position : file.size();
    if (offset < -from || offset > INT64_MAX / 2 - from) return false;
    position = from + offset;
    return true;
  }

  /// Gives how many bytes it got.
  int64_t read(void* to, int64_t bytes) {
    bytes = std::min(bytes, file.size() - position);
    if (bytes <= 0) return 0;
    try {
      file.read(position, to, bytes);
    } catch (const Error&) {
      failed = true;
      return 0;
    }
    position += bytes;
    return bytes;
  }

  bool failed = false;
};

}  // namespace nntrainer
