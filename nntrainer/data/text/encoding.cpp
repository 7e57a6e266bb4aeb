#include "data/text/encoding.h"

#include <cstdint>

#include "base/error.h"

namespace nntrainer {

int64_t read_byte_order_mark(const InputFile& file, std::string& encoding) {
  constexpr std::pair<std::string_view, std::string_view> kMarks[] = {
      {"\xef\xbb\xbf", "UTF-8"}, {"\xff\xfe", "UTF-16LE"}, {"\xfe\xff", "UTF-16BE"}};
  const std::string lead = file.text(0, std::min<int64_t>(3, file.size()));
  for (const auto& [mark, name] : kMarks) {
    if (!lead.starts_with(mark)) continue;
    encoding = name;
    return std::ssize(mark);
  }
  return 0;
}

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
