#include "data/text/encoding.h"

#include <cstdint>

#include "base/error.h"

namespace nntrainer {

Utf8Converter::Utf8Converter(const std::string& encoding)
    : converter_(iconv_open("UTF-8", encoding.c_str())) {
  if (reinterpret_cast<intptr_t>(converter_) == -1)
    throw invalid("the encoding ", encoding, " is not known here; use one such as windows-1252");
}

Utf8Converter::~Utf8Converter() { iconv_close(converter_); }

std::string Utf8Converter::convert(std::string_view& bytes, bool last) {
  constexpr size_t kRoomForHeldLetters = 32;
  std::string text(4 * bytes.size() + kRoomForHeldLetters, '\0');
  char* from = const_cast<char*>(bytes.data());
  size_t left = bytes.size();
  char* to = text.data();
  size_t room = text.size();
  iconv(converter_, &from, &left, &to, &room);
  if (last && left == 0) iconv(converter_, nullptr, nullptr, &to, &room);
  bytes.remove_prefix(bytes.size() - left);
  text.resize(text.size() - room);
  return text;
}

}  // namespace nntrainer
