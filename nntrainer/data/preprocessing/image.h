#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/shape.h"

namespace nntrainer {

/// Where the pixels of an image lie in memory.
struct ImageLayout {
  Shape shape;      // channels, height, width
  Strides strides;  // of those; negative ones mirror
  int64_t first = 0;
  int row_axis = 1;  // along which the stored rows follow each other

  static ImageLayout channels_first(int64_t channels, int64_t height, int64_t width);
  static ImageLayout channels_last(int64_t channels, int64_t height, int64_t width);
  /// The same pixels as they are meant to be seen under an EXIF orientation, from 1 to 8.
  ImageLayout oriented(int orientation) const;
};

/// Whether images of that shape are H:W:C, since only its last extent can count channels.
bool is_channels_last(const Shape& shape);

/// Stretches images of one layout to a row-major C:H:W or H:W:C, without allocating. It filters as
/// Pillow's and PyTorch's antialiased bilinear resizing do, and converts between grey and RGB.
class ImageResizer {
 public:
  /// Throws unless the channels agree, or are one and three.
  ImageResizer(const ImageLayout& from, const Shape& to);

  void resize(const float* from, float* to);

  /// The same bits, for channels-last `uint8_t` or `uint16_t` that `next_row` gives a stored row at
  /// a time. `window` has room for `window_levels`, which is a few rows for each one of the result.
  /// The images library has it.
  template <typename Pixel>
  void resize_rows(const std::function<void(void*)>& next_row, Pixel* window, float* to);

  static int64_t window_levels(const ImageLayout& from, const Shape& to);
  /// The most that such a resizer allocates.
  static int64_t own_bytes(const ImageLayout& from, const Shape& to);

 private:
  /// The weights of the source cells from `first` on, for one cell of the result.
  struct Taps {
    int64_t first;
    std::vector<float> weights;

    int64_t end() const { return first + static_cast<int64_t>(weights.size()); }
  };

  static std::vector<Taps> taps_for(int64_t from, int64_t to);
  /// Fills some of `rows_` and `columns_`. `origin` stands for `from_.first`.
  template <typename Pixel>
  void resize_part(const Pixel* from, int64_t origin, std::span<const Taps> rows,
                   std::span<const Taps> columns, float* to);
  /// The same for the whole of one row, if its three channels lie side by side and stay three.
  template <typename Pixel>
  void resize_colours(const Pixel* from, int64_t origin, const Taps& row, float* to);
  void repeat_grey(float* to) const;

  ImageLayout from_;
  ImageLayout to_;
  std::vector<Taps> rows_;
  std::vector<Taps> columns_;
  std::vector<float> line_;
};

}  // namespace nntrainer
