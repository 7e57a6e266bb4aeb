#include "kernels/tiles/tile.h"

#ifdef __aarch64__

#include <arm_neon.h>
#include <sys/auxv.h>

#include <algorithm>
#include <array>

// g++ declares the intrinsics for this architecture, and clang for the feature alone.
#ifdef __clang__
#define NNTRAINER_ARM_FEATURE(name) __attribute__((target(name)))
#define NNTRAINER_ARM_MATRICES NNTRAINER_ARM_FEATURE("i8mm,bf16")
#else
#define NNTRAINER_ARM_FEATURE(name) __attribute__((target("arch=armv8.2-a+" name)))
#define NNTRAINER_ARM_MATRICES NNTRAINER_ARM_FEATURE("i8mm+bf16")
#endif

namespace nntrainer::kernels {
namespace {

constexpr int kNeonRows = 3;
constexpr int kSdotRows = 4;
constexpr int kMatrixRows = 10;

/// Calls `multiply` with at most `rows` rows at a time.
void by_strips(const TileOperands& all, int64_t rows, void (*multiply)(const TileOperands&)) {
  for (int64_t row = 0; row < all.rows; row += rows) {
    TileOperands strip = all;
    strip.x += row * all.x_stride;
    strip.rows = std::min(rows, all.rows - row);
    strip.sums = static_cast<int32_t*>(all.sums) + row * all.sum_stride;
    if (all.addend != nullptr) strip.addend += row * all.addend_stride;
    multiply(strip);
  }
}

int32_t* sum_at(const TileOperands& t, int64_t row, int64_t column) {
  return static_cast<int32_t*>(t.sums) + row * t.sum_stride + column;
}

/// Without a dot product. Two products fit 16 bits, and neighbours are summed as they widen, which
/// leaves two sums for each column.
template <int kRows>
void neon_rows(const TileOperands t) {
  for (int64_t column = 0; column < t.width; column += 8) {
    int32x4_t own[kRows][2][2] = {};
    const int8_t* w = t.panel + 4 * column;
    for (const int8_t* at = t.x; at < t.x + t.depth; at += 8, w += 8 * kPanelWidth) {
#pragma GCC unroll 4
      for (int r = 0; r < kRows; ++r) {
        const int32x2_t codes = vreinterpret_s32_s8(vld1_s8(at + r * t.x_stride));
        const int8x16_t early = vreinterpretq_s8_s32(vdupq_lane_s32(codes, 0));
        const int8x16_t late = vreinterpretq_s8_s32(vdupq_lane_s32(codes, 1));
#pragma GCC unroll 2
        for (int v = 0; v < 2; ++v) {
          const int8x16_t first = vld1q_s8(w + 16 * v);
          const int8x16_t second = vld1q_s8(w + 16 * v + 4 * kPanelWidth);
          const int16x8_t low = vmull_s8(vget_low_s8(first), vget_low_s8(early));
          own[r][v][0] =
              vpadalq_s16(own[r][v][0], vmlal_s8(low, vget_low_s8(second), vget_low_s8(late)));
          own[r][v][1] =
              vpadalq_s16(own[r][v][1], vmlal_high_s8(vmull_high_s8(first, early), second, late));
        }
      }
    }
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 2
      for (int v = 0; v < 2; ++v)
        vst1q_s32(sum_at(t, r, column + 4 * v), vpaddq_s32(own[r][v][0], own[r][v][1]));
    }
  }
}

void multiply_neon(const TileOperands& all) {
  by_strips(all, kNeonRows, [](const TileOperands& t) {
    (t.rows == 1 ? neon_rows<1> : t.rows == 2 ? neon_rows<2> : neon_rows<kNeonRows>)(t);
  });
}

/// One of the four groups of codes in each row's vector, by 16 columns.
template <int kGroup, int kRows>
NNTRAINER_ARM_FEATURE("dotprod")
inline __attribute__((always_inline)) void add_dots(int32x4_t (&sums)[kRows][4], const int8_t* w,
                                                    const int8x16_t (&x)[kRows]) {
#pragma GCC unroll 4
  for (int v = 0; v < 4; ++v) {
    const int8x16_t weights = vld1q_s8(w + kGroup * 4 * kPanelWidth + 16 * v);
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r) sums[r][v] = vdotq_laneq_s32(sums[r][v], weights, x[r], kGroup);
  }
}

template <int kRows>
NNTRAINER_ARM_FEATURE("dotprod")
void sdot_rows(const TileOperands t) {
  for (int64_t column = 0; column < t.width; column += 16) {
    int32x4_t own[kRows][4] = {};
    const int8_t* w = t.panel + 4 * column;
    for (const int8_t* at = t.x; at < t.x + t.depth; at += 16, w += 16 * kPanelWidth) {
      int8x16_t codes[kRows];
#pragma GCC unroll 4
      for (int r = 0; r < kRows; ++r) codes[r] = vld1q_s8(at + r * t.x_stride);
      add_dots<0>(own, w, codes);
      add_dots<1>(own, w, codes);
      add_dots<2>(own, w, codes);
      add_dots<3>(own, w, codes);
    }
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < 4; ++v) vst1q_s32(sum_at(t, r, column + 4 * v), own[r][v]);
    }
  }
}

void multiply_sdot(const TileOperands& all) {
  by_strips(all, kSdotRows, [](const TileOperands& t) {
    constexpr std::array kByRows = {sdot_rows<1>, sdot_rows<2>, sdot_rows<3>, sdot_rows<kSdotRows>};
    kByRows[t.rows - 1](t);
  });
}

NNTRAINER_ARM_MATRICES inline __attribute__((always_inline)) int32x4_t
add_squares(int32x4_t sums, int8x16_t x, int8x16_t weights) {
  return vmmlaq_s32(sums, x, weights);
}

NNTRAINER_ARM_MATRICES inline __attribute__((always_inline)) float32x4_t
add_squares(float32x4_t sums, int8x16_t x, int8x16_t weights) {
  return vbfmmlaq_f32(sums, vreinterpretq_bf16_s8(x), vreinterpretq_bf16_s8(weights));
}

inline __attribute__((always_inline)) void put(const TileOperands& t, int64_t row, int64_t column,
                                               int32x4_t sums) {
  if (row < t.rows) vst1q_s32(sum_at(t, row, column), sums);
}

inline __attribute__((always_inline)) void put(const TileOperands& t, int64_t row, int64_t column,
                                               float32x4_t sums) {
  if (t.addend != nullptr && row < t.rows)
    sums += vld1q_f32(t.addend + row * t.addend_stride + column);
  put(t, row, column, vreinterpretq_s32_f32(sums));
}

/// Each instruction takes two rows by two columns by 8 bytes. A column's 8 are zipped together
/// from two of the panel's groups.
template <typename Sums, int kPairs, int kVectors>
NNTRAINER_ARM_MATRICES void matrix_rows(const TileOperands t) {
  for (int64_t column = 0; column < t.width; column += 4 * kVectors) {
    Sums own[kPairs][kVectors][2] = {};
    const int8_t* w = t.panel + 4 * column;
    for (const int8_t* at = t.x; at < t.x + 2 * t.depth; at += 16, w += 8 * kPanelWidth) {
      int8x16_t weights[kVectors][2];
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        const int32x4_t first = vreinterpretq_s32_s8(vld1q_s8(w + 16 * v));
        const int32x4_t second = vreinterpretq_s32_s8(vld1q_s8(w + 16 * v + 4 * kPanelWidth));
        weights[v][0] = vreinterpretq_s8_s32(vzip1q_s32(first, second));
        weights[v][1] = vreinterpretq_s8_s32(vzip2q_s32(first, second));
      }
#pragma GCC unroll 6
      for (int p = 0; p < kPairs; ++p) {
        const int8x16_t codes = vld1q_s8(at + 2 * p * t.x_stride);
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) {
          own[p][v][0] = add_squares(own[p][v][0], codes, weights[v][0]);
          own[p][v][1] = add_squares(own[p][v][1], codes, weights[v][1]);
        }
      }
    }
#pragma GCC unroll 6
    for (int p = 0; p < kPairs; ++p) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        put(t, 2 * p, column + 4 * v,
            __builtin_shufflevector(own[p][v][0], own[p][v][1], 0, 1, 4, 5));
        put(t, 2 * p + 1, column + 4 * v,
            __builtin_shufflevector(own[p][v][0], own[p][v][1], 2, 3, 6, 7));
      }
    }
  }
}

template <typename Sums>
void multiply_matrices(const TileOperands& all) {
  by_strips(all, kMatrixRows, [](const TileOperands& t) {
    (t.rows <= 2   ? matrix_rows<Sums, 1, 4>
     : t.rows <= 6 ? matrix_rows<Sums, 3, 2>
                   : matrix_rows<Sums, kMatrixRows / 2, 2>)(t);
  });
}

}  // namespace

std::vector<Tile> vector_tiles(Factors factors) {
  // Linux's HWCAP_ASIMDDP, HWCAP2_I8MM and HWCAP2_BF16, which older headers lack.
  const bool has_dots = (getauxval(AT_HWCAP) & 1 << 20) != 0;
  const bool has_i8mm = (getauxval(AT_HWCAP2) & 1 << 13) != 0;
  const bool has_bf16 = (getauxval(AT_HWCAP2) & 1 << 14) != 0;
  std::vector<Tile> tiles;
  if (factors == Factors::kBf16 && has_bf16)
    tiles.push_back({"bfmmla", multiply_matrices<float32x4_t>, kMatrixRows, 8, 0, 0, true});
  if (factors == Factors::kInt8 && has_i8mm)
    tiles.push_back({"smmla", multiply_matrices<int32x4_t>, kMatrixRows, 8, 0, 0, true});
  if (factors != Factors::kBf16 && has_dots)
    tiles.push_back({"sdot", multiply_sdot, kSdotRows, 16});
  if (factors == Factors::kInt8) tiles.push_back({"neon", multiply_neon, kNeonRows, 8});
  return tiles;
}

}  // namespace nntrainer::kernels

#endif
