#include "data/recognition/file_kinds.h"

#include <map>

#include "base/shape.h"

namespace nntrainer {

bool is_image_name(const std::string& path) {
  const std::string extension = extension_of(path);
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

bool is_gzip(const InputFile& file) {
  if (file.size() < kIdxMagicBytes) return false;
  // The top flags are reserved. That tells it from a float of ordinary size that starts alike.
  const std::string magic = file.text(0, kIdxMagicBytes);
  return magic.starts_with("\x1f\x8b\x08") && (magic[3] & 0xe0) == 0;
}

std::optional<NumberFormat> idx_format(std::string_view magic) {
  using Family = NumberFormat::Family;
  const std::map<char, NumberFormat> formats = {
      {0x08, {Family::kUnsigned, 1}},     {0x09, {Family::kSigned, 1}},
      {0x0b, {Family::kSigned, 2, true}}, {0x0c, {Family::kSigned, 4, true}},
      {0x0d, {Family::kFloat, 4, true}},  {0x0e, {Family::kFloat, 8, true}}};
  if (magic[0] != 0 || magic[1] != 0 || !formats.contains(magic[2]) || magic[3] < 1 ||
      magic[3] > kMaxRank) {
    return std::nullopt;
  }
  return formats.at(magic[2]);
}

bool is_idx(const InputFile& file) {
  const std::string extension = extension_of(file.name());
  return extension == ".gz" || extension.starts_with(".idx") || file.name().ends_with("-ubyte") ||
         is_gzip(file) ||
         (file.size() >= kIdxMagicBytes && idx_format(file.text(0, kIdxMagicBytes)));
}

}  // namespace nntrainer
