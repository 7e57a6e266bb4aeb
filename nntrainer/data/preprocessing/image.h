#pragma once

#include <vector>

#include "base/shape.h"

namespace nntrainer {

/// Where the pixels of an image lie in memory.
struct ImageLayout {
  Shape shape;      // channels, height, width
  Strides strides;  // of those; negative ones mirror
  int64_t first = 0;

  static ImageLayout channels_first(int64_t channels, int64_t height, int64_t width);
  static ImageLayout channels_last(int64_t channels, int64_t height, int64_t width);
  /// The same pixels as they are meant to be seen under an EXIF orientation, from 1 to 8.
  ImageLayout oriented(int orientation) const;
};

/// Stretches images of one layout to a row-major C:H:W, without allocating. It filters as
/// Pillow's and PyTorch's antialiased bilinear resizing do, and converts between grey and RGB.
class ImageResizer {
 public:
  /// Throws unless the channels agree, or are one and three.
  ImageResizer(const ImageLayout& from, const Shape& to);

  /// For `uint8_t` and `float`.
  template <typename Pixel>
  void resize(const Pixel* from, float* to);

 private:
  /// The weights of the source cells from `first` on, for one cell of the result.
  struct Taps {
    int64_t first;
    std::vector<float> weights;
  };

  static std::vector<Taps> taps_for(int64_t from, int64_t to);

  ImageLayout from_;
  int64_t channels_;
  std::vector<Taps> rows_;
  std::vector<Taps> columns_;
  std::vector<float> line_;
};

}  // namespace nntrainer
