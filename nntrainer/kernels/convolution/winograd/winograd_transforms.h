#pragma once

#include <cstdint>

#include "kernels/convolution/common/sweep.h"

namespace nntrainer::kernels::winograd {

// F(4x4, 3x3): a 6 by 6 piece of the source and a filter are each evaluated at 36 points. The 36
// products, summed over channels, interpolate to a 4 by 4 tile of the target.

inline constexpr int kTile = 4;
inline constexpr int kSide = 6;
inline constexpr int kPoints = kSide * kSide;

/// A matrix at each point. Rows are padded to whole vectors.
struct PointMatrices {
  float* data;
  int64_t point_step;
  int64_t row_step;

  float* at(int64_t point) const { return data + point * point_step; }
  PointMatrices from(int64_t row, int64_t column = 0) const {
    return {data + row * row_step + column, point_step, row_step};
  }
};

/// Some channels of some tiles of a tensor: a matrix with a row for each tile. Tiles are numbered
/// along the target's rows, then down, then by image.
struct TileBlock {
  ImageLayout layout;
  int64_t tiles_down, tiles_across;
  int64_t top, left;  // where the first tile starts, which is outside the image if it is padded
  Interval tiles, channels;
};

/// The most channels in a TileBlock.
inline constexpr int64_t kMaxChannels = 64;

/// Nine matrices, one for each tap.
struct TapMatrices {
  int64_t rows, columns;
  int64_t tap_step, row_step;
};

void transform_source(const TileBlock& block, const float* source, const PointMatrices& to);
/// `packed` has rows that are padded to whole vectors.
void transform_filters(const TapMatrices& taps, const float* packed, const PointMatrices& to);
void restore_target(const PointMatrices& from, const TileBlock& block, float* target,
                    const Epilogue& epilogue);

// The adjoints of `restore_target` and `transform_filters`, for the weight gradient.
void transform_target(const TileBlock& block, const float* target, const PointMatrices& to);
void restore_filters(const PointMatrices& from, const TapMatrices& taps, float* filters,
                     bool accumulate);

}  // namespace nntrainer::kernels::winograd
