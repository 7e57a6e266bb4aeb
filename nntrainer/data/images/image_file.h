#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>

#include "base/error.h"
#include "data/preprocessing/file_cursor.h"
#include "data/preprocessing/image.h"

namespace nntrainer {

inline constexpr int64_t kMaxImagePixels = int64_t{1} << 26;

/// An image of which only the header has been read. Decoding starts with the first row.
class ImageFile {
 public:
  ImageFile() = default;
  virtual ~ImageFile() = default;
  ImageFile(const ImageFile&) = delete;
  ImageFile& operator=(const ImageFile&) = delete;

  /// Shows the stored rows upright, were they all laid end to end.
  const ImageLayout& layout() const { return layout_; }
  /// Of one channel of a pixel: 1 for `uint8_t`, or 2 for `uint16_t`.
  int level_bytes() const { return level_bytes_; }
  /// The most that decoding holds, beyond fixed buffers.
  int64_t decoder_bytes() const { return decoder_bytes_; }

  /// The next stored row: grey or RGB, and on white where it was transparent.
  virtual void read_row(void* levels) = 0;

 protected:
  ImageLayout layout_;
  int level_bytes_ = 1;
  int64_t decoder_bytes_ = 0;
};

/// PNG or JPEG. A large JPEG comes out smaller, but with at least `enough` pixels each way.
std::unique_ptr<ImageFile> open_image(const std::string& path, int64_t enough);

/// Gives a decoder's callbacks the file in pieces.
class ImageBytes {
 public:
  explicit ImageBytes(const InputFile& file) : cursor_{file} {}

  /// It holds until the next call. Empty at the end, and if the file cannot be read.
  std::span<const uint8_t> next() {
    return std::span(piece_).first(cursor_.read(piece_.data(), std::ssize(piece_)));
  }

 private:
  FileCursor cursor_;
  std::array<uint8_t, 16 << 10> piece_;
};

std::unique_ptr<ImageFile> open_png(const InputFile& file);
std::unique_ptr<ImageFile> open_jpeg(const InputFile& file, int64_t enough);
void require_image_size(int64_t height, int64_t width);

}  // namespace nntrainer
