#include "data/preprocessing/image.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"

namespace nntrainer {
namespace {

constexpr std::array<float, 3> kLuma = {0.299F, 0.587F, 0.114F};  // ITU-R BT.601

}  // namespace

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
  }
  const int turn = (orientation - 1) % 4;
  if (turn == 1 || turn == 2) mirror(2);
  if (turn == 2 || turn == 3) mirror(1);
  return seen;
}

ImageResizer::ImageResizer(const ImageLayout& from, const Shape& to)
    : from_(from),
      channels_(to[0]),
      rows_(taps_for(from.shape[1], to[1])),
      columns_(taps_for(from.shape[2], to[2])),
      line_(from.shape[2]) {
  if (from.shape[0] != to[0] && from.shape[0] * to[0] != 3)
    throw invalid("images of ", from.shape[0], " channels cannot become ", to[0], " channels");
}

std::vector<ImageResizer::Taps> ImageResizer::taps_for(int64_t from, int64_t to) {
  const double scale = static_cast<double>(from) / static_cast<double>(to);
  const double reach = std::max(scale, 1.0);
  std::vector<Taps> all;
  for (int64_t cell = 0; cell < to; ++cell) {
    const double centre = (static_cast<double>(cell) + 0.5) * scale - 0.5;
    Taps taps{std::max<int64_t>(0, static_cast<int64_t>(std::floor(centre - reach)) + 1), {}};
    double total = 0;
    for (int64_t k = taps.first; k < from && static_cast<double>(k) < centre + reach; ++k)
      total += taps.weights.emplace_back(1 - std::abs(static_cast<double>(k) - centre) / reach);
    for (float& weight : taps.weights) weight = static_cast<float>(weight / total);
    all.push_back(std::move(taps));
  }
  return all;
}

template <typename Pixel>
void ImageResizer::resize(const Pixel* from, float* to) {
  const int64_t mixed = from_.shape[0] > channels_ ? from_.shape[0] : 1;
  const int64_t distinct = std::min(from_.shape[0], channels_);
  const int64_t width = from_.shape[2];
  const int64_t step = from_.strides[2];
  float* line = line_.data();
  float* next = to;
  for (int64_t channel = 0; channel < distinct; ++channel) {
    for (const Taps& row : rows_) {
      std::fill_n(line, width, 0.0F);
      for (int64_t part = 0; part < mixed; ++part) {
        int64_t start =
            from_.first + (channel + part) * from_.strides[0] + row.first * from_.strides[1];
        for (const float tap : row.weights) {
          const float weight = mixed == 1 ? tap : tap * kLuma[part];
          for (int64_t x = 0; x < width; ++x)
            line[x] += weight * static_cast<float>(from[start + x * step]);
          start += from_.strides[1];
        }
      }
      for (const Taps& column : columns_) {
        float sum = 0;
        const float* cell = line + column.first;
        for (const float weight : column.weights) sum += weight * *cell++;
        *next++ = sum;
      }
    }
  }
  const int64_t filled = next - to;
  for (int64_t channel = distinct; channel < channels_; ++channel)
    next = std::copy_n(to, filled, next);
}

template void ImageResizer::resize(const uint8_t* from, float* to);
template void ImageResizer::resize(const float* from, float* to);

}  // namespace nntrainer
