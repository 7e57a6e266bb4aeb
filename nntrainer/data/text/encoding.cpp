#include "data/text/encoding.h"

#include <cstdint>

#include "base/error.h"

namespace nntrainer {
namespace {

/// Android's iconv knows only ASCII and the forms of Unicode.
std::string from_windows_1252(std::string_view& bytes) {
  // From 0x80 to 0x9f. All other bytes are their own code points.
  constexpr std::u16string_view kOwn = u"€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž??‘’“”•–—˜™š›œ?žŸ";
  std::string text;
  for (; !bytes.empty(); bytes.remove_prefix(1)) {
    const unsigned byte = static_cast<uint8_t>(bytes.front());
    const unsigned code = byte / 0x20 == 4 ? kOwn[byte - 0x80] : byte;
    if (byte >= 0x80 && code == u'?') break;
    const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : 2;
    text += static_cast<char>(more == 0 ? code : (more == 1 ? 0xc0 : 0xe0) | code >> 6 * more);
    for (int k = more; k-- > 0;) text += static_cast<char>(0x80 | (code >> 6 * k & 0x3f));
  }
  return text;
}

}  // namespace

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

Utf8Converter::Utf8Converter(const std::string& encoding) {
  const std::string name = lower_case(encoding);
  if (name == "windows-1252" || name == "cp1252") return;
  converter_ = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter_) == -1)
    throw invalid("the encoding ", encoding, " is not known here; use one such as windows-1252");
}

Utf8Converter::~Utf8Converter() {
  if (converter_ != nullptr) iconv_close(converter_);
}

std::string Utf8Converter::convert(std::string_view& bytes, bool last) {
  if (converter_ == nullptr) return from_windows_1252(bytes);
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
