#pragma once

#include <cstdint>

#include "kernels/convolution/common/convolution.h"
#include "kernels/tiles/tile.h"

namespace nntrainer::kernels {

// The vector code around the bf16 tiles. A word holds two numbers that a tile adds up together, and
// the two factors need only agree on which. So a sum's terms are padded with zeros to groups of
// `kTermGroup`, and term i of a group shares a word with term i + 16: that takes no shuffle,
// whichever way a matrix lies. Numbers round to the nearest, and to the even one of two.

inline constexpr int64_t kTermGroup = 32;

/// `count` lines of floats, which are `stride` apart.
struct Lines {
  const float* data;
  int64_t count, length, stride;
};

struct Bf16Steps {
  /// Each line holds the terms of one sum, and gives a row of words.
  void (*pair_along)(const Lines& from, uint32_t* to, int64_t to_stride);
  /// Each line holds one term of many sums, and two give a row of words, in whole `kColumnGroup`s.
  void (*pair_across)(const Lines& from, uint32_t* to, int64_t to_stride);
  /// In whole squares of four by four.
  void (*transpose)(const uint32_t* from, int64_t rows, int64_t columns, int64_t from_stride,
                    uint32_t* to, int64_t to_stride);
  /// Writes the lines, `stride` apart as well as the addend is.
  void (*finish)(const Lines& sums, const Epilogue& epilogue, float* to, int64_t stride);
  /// to += from
  void (*add)(const float* from, int64_t count, float* to);
};

/// For this processor, which rounds by an instruction if it has the `tile` for one.
const Bf16Steps& bf16_steps(const Tile& tile);

}  // namespace nntrainer::kernels
