#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/shape.h"
#include "kernels/convolution/common/convolution.h"

namespace nntrainer::kernels {

/// Piece `index` of [0, count) cut into `pieces` of nearly equal size.
inline Interval piece_of(int64_t count, int64_t pieces, int64_t index) {
  return {count * index / pieces, count * (index + 1) / pieces};
}

/// Block `index` of [0, count) cut into blocks of `size`, of which the last may be short.
inline Interval block_of(int64_t count, int64_t size, int64_t index) {
  return {index * size, std::min(count, (index + 1) * size)};
}

/// The largest power of two up to `count`, and at least 1. That many tasks share out evenly.
inline int64_t even_count(int64_t count) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(count, 1))));
}

inline constexpr int64_t kCacheLineFloats = 16;

/// `floats` rounded up to an odd number of cache lines. Rows that far apart fall in different sets
/// of the cache.
constexpr int64_t odd_lines(int64_t floats) {
  return (ceil_div(floats, kCacheLineFloats) | 1) * kCacheLineFloats;
}

/// One of the N:H:W:C tensors of a convolution.
struct ImageLayout {
  int64_t height, width, channels;

  int64_t floats() const { return height * width * channels; }  // of one image
  int64_t offset(int64_t image, int64_t row, int64_t column) const {
    return ((image * height + row) * width + column) * channels;
  }
};

/// The forward pass and the input gradient are one computation: filters sweep over a source and
/// give a target. For the gradient, which is the `adjoint`, the source is dy, the window is
/// flipped, and the weight's channels and filters change places.
struct Sweep {
  Sweep(const ConvolutionShape& convolution, bool is_adjoint);

  /// The source channels that a filter reads.
  int64_t depth() const { return source.channels / shape.groups; }
  /// The target channels of a group.
  int64_t width() const { return target.channels / shape.groups; }

  /// The most tasks that are each worth handing to a thread.
  int64_t worthwhile_tasks() const;

  /// Lays out at most a panel of a group's filters as [tap][depth][`GemmTiles::panel_width`].
  void pack(const float* weight, int64_t group, Interval depths, Interval columns,
            float* packed) const;

  ConvolutionShape shape;
  bool adjoint;
  ImageLayout source, target;
};

}  // namespace nntrainer::kernels
