#include "data/recognition/file_kinds.h"

#include <array>
#include <map>

#include "base/error.h"
#include "base/shape.h"

namespace nntrainer {

namespace {

struct Format {
  std::string_view extensions;  // each followed by a space
  FileKind kind;
  const char* advice = nullptr;  // for one that is not read
};

constexpr auto kFormats = std::to_array<Format>({
    {".png .jpg .jpeg ", FileKind::kImage},
    {".wav .flac .ogg .mp3 ", FileKind::kSound},
    {".csv .tsv .tab .txt .log .jsonl ", FileKind::kTable},
    {".avif .bmp .gif .heic .heif .pgm .ppm .tif .tiff .webp ", FileKind::kImage,
     "only PNG and JPEG are read, so convert or remove it"},
    {".aac .aif .aiff .amr .caf .m4a .opus .webm .wma ", FileKind::kSound,
     "convert it to WAV or FLAC, or remove it"},
    {".xls .xlsx .ods ", FileKind::kTable, "save the sheet as CSV"},
    {".parquet .feather ", FileKind::kTable, "write it as CSV, as pandas does with to_csv"},
    {".zip ", FileKind::kOther, "unpack it first"},
    {".h5 .pt .ini .safetensors ", FileKind::kOther, "use .csv, .npy, IDX or .dat"},
});

const Format* format_of(const std::string& path) {
  const std::string extension = extension_of(path) + " ";
  for (const Format& format : kFormats) {
    if (extension.size() > 1 && format.extensions.find(extension) != std::string_view::npos)
      return &format;
  }
  return nullptr;
}

}  // namespace

FileKind kind_of(const std::string& path) {
  const Format* format = format_of(path);
  return format != nullptr ? format->kind : FileKind::kOther;
}

void refuse_unread(const std::string& path) {
  const Format* format = format_of(path);
  if (format == nullptr || format->advice == nullptr) return;
  throw invalid("samples are not read from ", extension_of(path), " files; ", format->advice)
      .at(path);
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
