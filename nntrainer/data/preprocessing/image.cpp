#include "data/preprocessing/image.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "data/preprocessing/image_filter.h"

namespace nntrainer {
namespace {

/// The filter reaches one cell of the coarser grid each way. One more allows for rounding.
int64_t most_taps(int64_t from, int64_t to) {
  return std::min(from, ceil_div(2 * std::max(from, to), to) + 1);
}

ImageLayout result_layout(const ImageLayout& from, const Shape& to) {
  return from.shape[0] != to[0] && is_channels_last(to)
             ? ImageLayout::channels_last(to[2], to[0], to[1])
             : ImageLayout::channels_first(to[0], to[1], to[2]);
}

}  // namespace

bool is_channels_last(const Shape& shape) {
  return shape.rank() == 3 && shape[0] != 1 && shape[0] != 3 && (shape[2] == 1 || shape[2] == 3);
}

ImageLayout ImageLayout::channels_first(int64_t channels, int64_t height, int64_t width) {
  return {{channels, height, width}, {height * width, width, 1}};
}

ImageLayout ImageLayout::channels_last(int64_t channels, int64_t height, int64_t width) {
  return {{channels, height, width}, {1, width * channels, channels}};
}

ImageLayout ImageLayout::oriented(int orientation) const {
  ImageLayout seen = *this;
  const auto mirror = [&](int axis) {
    seen.first += (seen.shape[axis] - 1) * seen.strides[axis];
    seen.strides[axis] = -seen.strides[axis];
  };
  if (orientation < 2 || orientation > 8) return seen;
  if (orientation >= 5) {
    std::swap(seen.shape[1], seen.shape[2]);
    std::swap(seen.strides[1], seen.strides[2]);
    seen.row_axis = 2;
  }
  const int turn = (orientation - 1) % 4;
  if (turn == 1 || turn == 2) mirror(2);
  if (turn == 2 || turn == 3) mirror(1);
  return seen;
}

ImageResizer::ImageResizer(const ImageLayout& from, const Shape& to)
    : from_(from),
      to_(result_layout(from, to)),
      rows_(taps_for(from.shape[1], to_.shape[1])),
      columns_(taps_for(from.shape[2], to_.shape[2])),
      line_(from.shape[0] * from.shape[2]) {
  if (from.shape[0] != to_.shape[0] && from.shape[0] * to_.shape[0] != 3)
    throw invalid("images of ", from.shape[0], " channels cannot become ", to_.shape[0],
                  " channels");
}

std::vector<ImageResizer::Taps> ImageResizer::taps_for(int64_t from, int64_t to) {
  const double scale = static_cast<double>(from) / static_cast<double>(to);
  const double reach = std::max(scale, 1.0);
  std::vector<Taps> all;
  all.reserve(to);
  for (int64_t cell = 0; cell < to; ++cell) {
    const double centre = (static_cast<double>(cell) + 0.5) * scale - 0.5;
    Taps taps{std::max<int64_t>(0, static_cast<int64_t>(std::floor(centre - reach)) + 1), {}};
    taps.weights.reserve(most_taps(from, to));
    double total = 0;
    for (int64_t k = taps.first; k < from && static_cast<double>(k) < centre + reach; ++k)
      total += taps.weights.emplace_back(1 - std::abs(static_cast<double>(k) - centre) / reach);
    for (float& weight : taps.weights) weight = static_cast<float>(weight / total);
    all.push_back(std::move(taps));
  }
  return all;
}

void ImageResizer::repeat_grey(float* to) const {
  const int64_t end = std::ssize(rows_) * to_.strides[1];
  for (int64_t channel = from_.shape[0]; channel < to_.shape[0]; ++channel) {
    for (int64_t i = 0; i < end; i += to_.strides[2]) to[channel * to_.strides[0] + i] = to[i];
  }
}

void ImageResizer::resize(const float* from, float* to) {
  resize_part(from, from_.first, rows_, columns_, to);
  repeat_grey(to);
}

int64_t ImageResizer::window_levels(const ImageLayout& from, const Shape& to) {
  const int axis = from.row_axis;
  return most_taps(from.shape[axis], result_layout(from, to).shape[axis]) *
         std::abs(from.strides[axis]);
}

int64_t ImageResizer::own_bytes(const ImageLayout& from, const Shape& to) {
  constexpr int64_t kFloatBytes = sizeof(float);
  constexpr int64_t kCellBytes = sizeof(Taps) + 32;  // with what malloc adds to its weights
  int64_t bytes = from.shape[0] * from.shape[2] * kFloatBytes;
  const Shape cells = result_layout(from, to).shape;
  for (const int axis : {1, 2})
    bytes += cells[axis] * (kCellBytes + most_taps(from.shape[axis], cells[axis]) * kFloatBytes);
  return bytes;
}

}  // namespace nntrainer
