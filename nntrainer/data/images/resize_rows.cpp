#include <cstring>

#include "data/preprocessing/image_filter.h"

namespace nntrainer {

template <typename Pixel>
void ImageResizer::resize_colours(const Pixel* from, int64_t origin, const Taps& row, float* to) {
  const int64_t levels = std::ssize(line_);
  float* line = line_.data();
  std::fill_n(line, levels, 0.0F);
  from += origin + row.first * from_.strides[1];
  for (int64_t tap = 0; tap < std::ssize(row.weights); ++tap) {
    const float weight = row.weights[tap];
    const Pixel* source = from + tap * from_.strides[1];
#pragma omp simd
    for (int64_t i = 0; i < levels; ++i) line[i] += weight * static_cast<float>(source[i]);
  }
  const int64_t plane = to_.strides[0];
  int64_t at = (&row - rows_.data()) * to_.strides[1];
  for (const Taps& column : columns_) {
    std::array<float, 3> sums{};
    const float* cell = line + 3 * column.first;
    for (const float weight : column.weights) {
      sums = {sums[0] + weight * cell[0], sums[1] + weight * cell[1], sums[2] + weight * cell[2]};
      cell += 3;
    }
    for (int channel = 0; channel < 3; ++channel) to[at + channel * plane] = sums[channel];
    at += to_.strides[2];
  }
}

template <typename Pixel>
void ImageResizer::resize_rows(const std::function<void(void*)>& next_row, Pixel* window,
                               float* to) {
  const bool turned = from_.row_axis == 2;
  const bool mirrored = from_.strides[from_.row_axis] < 0;
  const int64_t row_levels = std::abs(from_.strides[from_.row_axis]);
  const int64_t stored_rows = from_.shape[from_.row_axis];
  const std::span<const Taps> cells = turned ? columns_ : rows_;
  int64_t top = 0;  // the window holds the stored rows from `top` to before `bottom`
  int64_t bottom = 0;
  for (size_t k = 0; k < cells.size(); ++k) {
    const std::span<const Taps> cell = cells.subspan(mirrored ? cells.size() - 1 - k : k, 1);
    const int64_t first = mirrored ? stored_rows - cell[0].end() : cell[0].first;
    std::memmove(window, window + (first - top) * row_levels,
                 (bottom - first) * row_levels * sizeof(Pixel));
    for (top = first; bottom - top < std::ssize(cell[0].weights); ++bottom)
      next_row(window + (bottom - top) * row_levels);
    const int64_t origin = from_.first - top * row_levels;
    if (from_.shape[0] == 3 && to_.shape[0] == 3 && from_.strides[2] == 3 && !turned) {
      resize_colours(window, origin, cell[0], to);
    } else {
      resize_part(window, origin, turned ? rows_ : cell, turned ? cell : columns_, to);
    }
  }
  repeat_grey(to);
}

template void ImageResizer::resize_rows(const std::function<void(void*)>&, uint8_t*, float*);
template void ImageResizer::resize_rows(const std::function<void(void*)>&, uint16_t*, float*);

}  // namespace nntrainer
