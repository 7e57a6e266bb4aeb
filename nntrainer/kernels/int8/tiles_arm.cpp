#include "kernels/int8/tile.h"

#ifdef __aarch64__

#include <arm_neon.h>
#include <sys/auxv.h>

// g++ declares the intrinsics for this architecture, and clang for the feature alone.
#ifdef __clang__
#define NNTRAINER_ARM_FEATURE(name) __attribute__((target(name)))
#else
#define NNTRAINER_ARM_FEATURE(name) __attribute__((target("arch=armv8.2-a+" name)))
#endif

namespace nntrainer::kernels {
namespace {

constexpr int kNeonRows = 3;
constexpr int kSdotRows = 4;
constexpr int kSmmlaRows = 10;

/// Without a dot product. Two products fit 16 bits, and neighbours are summed as they widen, which
/// leaves two sums for each column.
template <int kRows>
void neon_rows(const int8_t* x, const int8_t* panel, int64_t depth, int32_t* sums) {
  for (int column = 0; column < kPanelWidth; column += 8) {
    int32x4_t own[kRows][2][2] = {};
    const int8_t* w = panel + 4 * column;
    for (const int8_t* at = x; at < x + depth; at += 8, w += 8 * kPanelWidth) {
#pragma GCC unroll 4
      for (int r = 0; r < kRows; ++r) {
        const int32x2_t codes = vreinterpret_s32_s8(vld1_s8(at + r * depth));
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
        vst1q_s32(sums + r * kPanelWidth + column + 4 * v, vpaddq_s32(own[r][v][0], own[r][v][1]));
    }
  }
}

void multiply_neon(const int8_t* x, int rows, const int8_t* panel, int64_t depth, int32_t* sums) {
  (rows == 1 ? neon_rows<1> : neon_rows<kNeonRows>)(x, panel, depth, sums);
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
void sdot_rows(const int8_t* x, const int8_t* panel, int64_t depth, int32_t* sums) {
  for (int column = 0; column < kPanelWidth; column += 16) {
    int32x4_t own[kRows][4] = {};
    const int8_t* w = panel + 4 * column;
    for (const int8_t* at = x; at < x + depth; at += 16, w += 16 * kPanelWidth) {
      int8x16_t codes[kRows];
#pragma GCC unroll 4
      for (int r = 0; r < kRows; ++r) codes[r] = vld1q_s8(at + r * depth);
      add_dots<0>(own, w, codes);
      add_dots<1>(own, w, codes);
      add_dots<2>(own, w, codes);
      add_dots<3>(own, w, codes);
    }
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < 4; ++v) vst1q_s32(sums + r * kPanelWidth + column + 4 * v, own[r][v]);
    }
  }
}

void multiply_sdot(const int8_t* x, int rows, const int8_t* panel, int64_t depth, int32_t* sums) {
  (rows == 1   ? sdot_rows<1>
   : rows == 2 ? sdot_rows<2>
               : sdot_rows<kSdotRows>)(x, panel, depth, sums);
}

/// Each instruction takes two rows by two columns by 8 codes. A column's 8 are zipped together
/// from two of the panel's groups.
template <int kPairs, int kVectors>
NNTRAINER_ARM_FEATURE("i8mm")
void smmla_rows(const int8_t* x, const int8_t* panel, int64_t depth, int32_t* sums) {
  for (int column = 0; column < kPanelWidth; column += 4 * kVectors) {
    int32x4_t own[kPairs][kVectors][2] = {};
    const int8_t* w = panel + 4 * column;
    for (const int8_t* at = x; at < x + 2 * depth; at += 16, w += 8 * kPanelWidth) {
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
        const int8x16_t codes = vld1q_s8(at + 2 * p * depth);
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) {
          own[p][v][0] = vmmlaq_s32(own[p][v][0], codes, weights[v][0]);
          own[p][v][1] = vmmlaq_s32(own[p][v][1], codes, weights[v][1]);
        }
      }
    }
#pragma GCC unroll 6
    for (int p = 0; p < kPairs; ++p) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        int32_t* to = sums + 2 * p * kPanelWidth + column + 4 * v;
        vst1q_s32(to, vcombine_s32(vget_low_s32(own[p][v][0]), vget_low_s32(own[p][v][1])));
        vst1q_s32(to + kPanelWidth,
                  vcombine_s32(vget_high_s32(own[p][v][0]), vget_high_s32(own[p][v][1])));
      }
    }
  }
}

void multiply_smmla(const int8_t* x, int rows, const int8_t* panel, int64_t depth, int32_t* sums) {
  (rows <= 2   ? smmla_rows<1, 4>
   : rows <= 6 ? smmla_rows<3, 2>
               : smmla_rows<kSmmlaRows / 2, 2>)(x, panel, depth, sums);
}

}  // namespace

std::vector<Int8Tile> vector_int8_tiles() {
  // Linux's HWCAP_ASIMDDP and HWCAP2_I8MM, which older headers lack.
  constexpr uint64_t kDotProduct = 1 << 20;
  constexpr uint64_t kMatrixProduct = 1 << 13;
  std::vector<Int8Tile> tiles;
  if ((getauxval(AT_HWCAP2) & kMatrixProduct) != 0)
    tiles.push_back({"smmla", kSmmlaRows, multiply_smmla, 0, true});
  if ((getauxval(AT_HWCAP) & kDotProduct) != 0) tiles.push_back({"sdot", kSdotRows, multiply_sdot});
  tiles.push_back({"neon", kNeonRows, multiply_neon});
  return tiles;
}

}  // namespace nntrainer::kernels

#endif
