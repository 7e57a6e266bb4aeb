#include "data/recognition/foreign_content.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace nntrainer {
namespace {

using namespace std::string_view_literals;

constexpr int64_t kBytesExamined = 4096;
constexpr size_t kHeaderBytes = 256;

// The last byte of a float sets its size. Line ends and spaces give less than `kTiny`, commas and
// points less than `kSmall`, and lower-case letters more than `kHuge`. A header's small integers
// and packed data give such sizes too.
constexpr float kTiny = 0x1p-61F;
constexpr float kSmall = 0x1p-31F;
constexpr float kHuge = 0x1p65F;

bool holds_odd_float(std::string_view bytes, float least) {
  for (; bytes.size() >= sizeof(float); bytes.remove_prefix(sizeof(float))) {
    float number = 0;
    std::memcpy(&number, bytes.data(), sizeof number);
    const float size = std::abs(number);
    if (size != 0 && (size < least || size >= kHuge || std::isnan(size))) return true;
  }
  return false;
}

bool is_control(unsigned char c) { return c < ' ' && (c < '\t' || c > '\r'); }

/// Whether nearly all units of `width` bytes have a printable character at `place`, and else zeros.
bool is_mostly_ascii(std::string_view bytes, size_t width, size_t place) {
  const size_t units = bytes.size() / width;
  size_t printable = 0;
  for (; bytes.size() >= width; bytes.remove_prefix(width)) {
    const unsigned char c = bytes[place];
    const size_t zeros = std::count(bytes.begin(), bytes.begin() + width, '\0');
    if (c < 0x7f && !is_control(c) && zeros == width - 1) ++printable;
  }
  return 8 * printable >= 7 * units;
}

/// A few short lines may by chance have a digit at the end of each float.
bool is_lines_of_numbers(std::string_view lead) {
  return lead.size() > sizeof(float) && lead.find('\n') != std::string_view::npos &&
         lead.find_first_not_of("0123456789+-.eE,; \t\r\n") == std::string_view::npos;
}

bool is_text(std::string_view lead) {
  if (is_lines_of_numbers(lead)) return true;
  if (is_mostly_ascii(lead, 1, 0) || is_mostly_ascii(lead, 2, 0) || is_mostly_ascii(lead, 2, 1))
    return holds_odd_float(lead, kSmall);
  if (!holds_odd_float(lead, kTiny)) return false;
  const bool has_lines = lead.find_first_of("\n\r") != std::string_view::npos;
  if (lead.starts_with("\xff\xfe") || lead.starts_with("\xfe\xff")) return has_lines;
  // Another script. Two floats in three hold no control character, so a few prove nothing.
  return std::none_of(lead.begin(), lead.end(), is_control) &&
         (is_utf8(lead) || (has_lines && lead.size() >= kHeaderBytes));
}

constexpr const char* kImage = "an image; give a PNG or JPEG its extension, and convert others";
constexpr const char* kPacked = "an archive or a compressed file; unpack it first";
constexpr const char* kMedia =
    "sound or video; give a WAV or FLAC file its extension, and convert others";
constexpr const char* kOther = "in a format that is not read; save the samples as .npy or .csv";

struct Signature {
  std::string_view start;  // ? stands for any byte
  const char* verdict;
};

constexpr auto kSignatures = std::to_array<Signature>({
    {"\x93NUMPY", "a NumPy array; end its name in .npy"},
    {"\x89PNG", kImage},
    {"\xff\xd8\xff", kImage},
    {"GIF8", kImage},
    {"BM????\0\0\0\0"sv, kImage},
    {"II*\0"sv, kImage},
    {"MM\0*"sv, kImage},
    {"P5\n", kImage},
    {"P6\n", kImage},
    {"RIFF????WEBP", kImage},
    {"????ftyphei", kImage},
    {"????ftypavif", kImage},
    {"PK\3\4", kPacked},
    {"BZh", kPacked},
    {"\3757zXZ", kPacked},
    {"\x28\xb5\x2f\xfd", kPacked},  // Zstandard
    {"\x04\x22\x4d\x18", kPacked},  // LZ4
    {"7z\xbc\xaf", kPacked},
    {"Rar!", kPacked},
    {"RIFF", kMedia},
    {"FORM", kMedia},
    {"fLaC", kMedia},
    {"OggS", kMedia},
    {"ID3", kMedia},
    {"????ftyp", kMedia},
    {"\x1a\x45\xdf\xa3", kMedia},  // Matroska
    {"\x89HDF", kOther},
    {"CDF\1", kOther},
    {"CDF\2", kOther},
    {"MATLAB", kOther},
    {"PAR1", kOther},
    {"ARROW1", kOther},
    {"SQLite", kOther},
    {"%PDF", kOther},
    {"GGUF", kOther},
    {"\xd0\xcf\x11\xe0", kOther},   // Excel 97
    {"\x80\4\x95", kOther},         // pickle
    {"\x80\5\x95", kOther},         // pickle
    {"????\0\0\0\0{\""sv, kOther},  // safetensors
});

bool matches(std::string_view lead, std::string_view start) {
  return lead.size() >= start.size() &&
         std::equal(start.begin(), start.end(), lead.begin(),
                    [](char wanted, char found) { return wanted == '?' || wanted == found; });
}

const char* verdict_on(std::string_view lead) {
  if (holds_odd_float(lead.substr(0, kHeaderBytes), kTiny)) {
    for (const Signature& signature : kSignatures) {
      if (matches(lead, signature.start)) return signature.verdict;
    }
    constexpr size_t kTarMark = 257;
    if (lead.size() > kTarMark && lead.substr(kTarMark).starts_with("ustar")) return kPacked;
  }
  return is_text(lead) ? "text; convert it to a table, and end the table's name in .csv" : nullptr;
}

}  // namespace

bool holds_text(const InputFile& file) {
  return is_text(file.text(0, std::min(kBytesExamined, file.size())));
}

void refuse_foreign_content(const InputFile& file) {
  if (const char* verdict = verdict_on(file.text(0, std::min(kBytesExamined, file.size()))))
    throw invalid("this is not a file of float32 records, but ", verdict);
}

}  // namespace nntrainer
