#pragma once

#include <algorithm>
#include <array>

#include "data/preprocessing/image.h"

namespace nntrainer {

inline constexpr std::array<float, 3> kLuma = {0.299F, 0.587F, 0.114F};  // ITU-R BT.601

template <typename Pixel>
void ImageResizer::resize_part(const Pixel* from, int64_t origin, std::span<const Taps> rows,
                               std::span<const Taps> columns, float* to) {
  const int64_t mixed = from_.shape[0] > to_.shape[0] ? from_.shape[0] : 1;
  const int64_t distinct = std::min(from_.shape[0], to_.shape[0]);
  const int64_t left = columns.front().first;
  const int64_t right = columns.back().end();
  const int64_t step = from_.strides[2];
  float* line = line_.data();
  for (int64_t channel = 0; channel < distinct; ++channel) {
    for (const Taps& row : rows) {
      std::fill(line + left, line + right, 0.0F);
      for (int64_t part = 0; part < mixed; ++part) {
        int64_t start = origin + (channel + part) * from_.strides[0] + row.first * from_.strides[1];
        for (const float tap : row.weights) {
          const float weight = mixed == 1 ? tap : tap * kLuma[part];
          for (int64_t x = left; x < right; ++x)
            line[x] += weight * static_cast<float>(from[start + x * step]);
          start += from_.strides[1];
        }
      }
      float* next = to + channel * to_.strides[0] + (&row - rows_.data()) * to_.strides[1] +
                    (columns.data() - columns_.data()) * to_.strides[2];
      for (const Taps& column : columns) {
        float sum = 0;
        const float* cell = line + column.first;
        for (const float weight : column.weights) sum += weight * *cell++;
        next[(&column - columns.data()) * to_.strides[2]] = sum;
      }
    }
  }
}

}  // namespace nntrainer
