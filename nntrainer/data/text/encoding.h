#pragma once

#include <iconv.h>

#include <string>
#include <string_view>
#include "base/system/file.h"

namespace nntrainer {

/// The length of the file's byte order mark. If it has one, that sets `encoding`.
int64_t read_byte_order_mark(const InputFile& file, std::string& encoding);

/// Turns text into UTF-8, a piece at a time.
class Utf8Converter {
 public:
  /// `encoding` is a name that iconv knows.
  explicit Utf8Converter(const std::string& encoding);
  ~Utf8Converter();
  Utf8Converter(const Utf8Converter&) = delete;
  Utf8Converter& operator=(const Utf8Converter&) = delete;

  /// Converts as much as is valid and complete, and removes that from `bytes`. Some encodings
  /// hold a letter back in case an accent follows, until they are told that a piece is the `last`.
  std::string convert(std::string_view& bytes, bool last = true);

 private:
  iconv_t converter_ = nullptr;  // none for windows-1252
};

}  // namespace nntrainer
