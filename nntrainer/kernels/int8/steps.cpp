#include "kernels/int8/steps.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/tiles/tile.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/int8/steps.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/row-inl.h"
#include "kernels/simd/simd-inl.h"
#include "kernels/simd/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToSigned<Floats> kIntegers;
constexpr int kVectors = kPanelWidth / kLanes;

// A rotation is one long chain, so several go side by side where the registers allow.
constexpr int kSideBySide = kRegisters / kVectors >= 8 ? 3 : 1;

/// The Hadamard transform from vector to vector, within each `kLength` of them.
template <int kLength, int kCount>
HWY_INLINE void butterflies(Vec (&v)[kCount]) {
#pragma GCC unroll 6
  for (int distance = 1; distance < kLength; distance *= 2) {
#pragma GCC unroll 16
    for (int i = 0; i < kCount; ++i) {
      if ((i & distance) != 0) continue;
      const Vec sum = v[i] + v[i + distance];
      v[i + distance] = v[i] - v[i + distance];
      v[i] = sum;
    }
  }
}

/// Lane i gets lane i ^ distance.
HWY_INLINE Vec exchange(Vec v, int distance) {
#if HWY_TARGET != HWY_SCALAR
  if (distance == 1) return hn::Shuffle2301(v);
  if (distance == 2) return hn::Shuffle1032(v);
#endif
  const auto partners = hn::Xor(hn::Iota(kIntegers, 0), hn::Set(kIntegers, distance));
  return hn::TableLookupLanes(v, hn::IndicesFromVec(kFloats, partners));
}

template <int kCount>
HWY_INLINE void rotate(Vec (&v)[kCount]) {
  butterflies<kVectors>(v);
#pragma GCC unroll 4
  for (int distance = 1; distance < kLanes; distance *= 2) {
    const auto is_second = hn::TestBit(hn::Iota(kIntegers, 0), hn::Set(kIntegers, distance));
    const Vec signs = hn::IfThenElse(hn::RebindMask(kFloats, is_second), splat(-1), splat(1));
#pragma GCC unroll 16
    for (int i = 0; i < kCount; ++i) v[i] = hn::MulAdd(v[i], signs, exchange(v[i], distance));
  }
}

/// What `quantize` gathers along a row.
struct RowTotals {
  Vec centre;
  // As integers, the bits of magnitudes have their order, with NaN above all.
  hn::Vec<decltype(kIntegers)> largest;
};

template <int kBlocks>
HWY_INLINE void rotate_blocks(const float* x, const Side side, int64_t at, float* to,
                              RowTotals& totals) {
  constexpr int kCount = kBlocks * kVectors;
  Vec v[kCount];
#pragma GCC unroll 16
  for (int i = 0; i < kCount; ++i) v[i] = load(x + at + i * kLanes);
  if (side.factors != nullptr) {
    Vec sums[2] = {splat(0), splat(0)};
#pragma GCC unroll 16
    for (int i = 0; i < kCount; ++i) {
      sums[i % 2] = hn::MulAdd(v[i], load(side.centres + at + i * kLanes), sums[i % 2]);
      v[i] *= load(side.factors + at + i * kLanes);
    }
    totals.centre += sums[0] + sums[1];
  }
  rotate(v);
  if (side.scales != nullptr) {
#pragma GCC unroll 16
    for (int i = 0; i < kCount; ++i) v[i] *= load(side.scales + at + i * kLanes);
  }
#pragma GCC unroll 16
  for (int i = 0; i < kCount; ++i) {
    totals.largest = hn::Max(totals.largest, hn::BitCast(kIntegers, hn::Abs(v[i])));
    store(v[i], to + at + i * kLanes);
  }
}

HWY_FLATTEN RowScale quantize(const float* x, int64_t count, const Side& given, int offset,
                              float* scratch, int8_t* codes) {
  const Side side = given;  // or every store would make the compiler read it again
  RowTotals totals{splat(0), hn::Zero(kIntegers)};
  int64_t depth = 0;
  for (; kSideBySide > 1 && depth + kSideBySide * kPanelWidth <= count;
       depth += kSideBySide * kPanelWidth)
    rotate_blocks<kSideBySide>(x, side, depth, scratch, totals);
  for (; depth < count; depth += kPanelWidth) {
    if (count - depth < kPanelWidth) {
      std::memmove(scratch + depth, x + depth, (count - depth) * sizeof(float));
      std::fill(scratch + count, scratch + depth + kPanelWidth, 0.0F);
      x = scratch;
    }
    rotate_blocks<1>(x, side, depth, scratch, totals);
  }
  const float centre = sum_lanes(totals.centre);
  const auto peak = std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(kIntegers, totals.largest)));
  if (!std::isfinite(peak) || peak < 128 * std::numeric_limits<float>::min()) {
    std::memset(codes, offset, depth);
    return {peak * 0, 0, centre};
  }

  const hn::RebindToUnsigned<Floats> words;
  const hn::Rebind<uint8_t, Floats> bytes;
  const Vec inverse = splat(127 / peak);
  // A sum with this has the nearest integer, plus the offset, in its low bits.
  const float rounder = 0x1.8p23F + static_cast<float>(offset);
  auto sum = hn::Zero(words);
#pragma GCC unroll 4
  for (int64_t i = 0; i < depth; i += kLanes) {
    const auto bits = hn::BitCast(words, hn::MulAdd(load(scratch + i), inverse, splat(rounder)));
    sum += bits;
    hn::StoreU(hn::TruncateTo(bytes, bits), bytes, reinterpret_cast<uint8_t*>(codes) + i);
  }
  const uint32_t excess = static_cast<uint32_t>(depth) * std::bit_cast<uint32_t>(rounder);
  return {peak / 127, static_cast<int32_t>(hn::GetLane(hn::SumOfLanes(words, sum)) - excess),
          centre};
}

void moments(const float* rows, int64_t stride, int64_t columns, float* sums) {
  constexpr int kAtOnce = 4;
  for (int64_t column = 0; column < columns; column += kAtOnce * kLanes) {
    Vec plain[kAtOnce];
    Vec squared[kAtOnce];
    for (int i = 0; i < kAtOnce; ++i) plain[i] = squared[i] = splat(0);
    for (int64_t row = 0; row < kPanelWidth; ++row) {
#pragma GCC unroll 4
      for (int i = 0; i < kAtOnce; ++i) {
        const Vec v = load(rows + row * stride + column + i * kLanes);
        plain[i] += v;
        squared[i] = hn::MulAdd(v, v, squared[i]);
      }
    }
#pragma GCC unroll 4
    for (int i = 0; i < kAtOnce; ++i) {
      store(plain[i], sums + column + i * kLanes);
      store(squared[i], sums + columns + column + i * kLanes);
    }
  }
}

HWY_FLATTEN float balance(float* row, int64_t columns, const float* centres, const float* factors) {
  return sum_terms(columns, [&](int64_t i, int64_t /*lanes*/) HWY_ATTR {
    const Vec v = (load(row + i) - load(centres + i)) * load(factors + i);
    store(v, row + i);
    return v * v;
  });
}

void rotate_columns(float* rows, int64_t stride, int64_t columns, const float* factors) {
#pragma GCC unroll 2
  for (int64_t step = 1; step <= 8; step *= 8) {
    for (int64_t group = 0; group < 8; ++group) {
      float* first = rows + group * (8 / step) * stride;
      for (int64_t column = 0; column < columns; column += kLanes) {
        Vec v[8];
#pragma GCC unroll 8
        for (int i = 0; i < 8; ++i) {
          v[i] = load(first + i * step * stride + column);
          if (step == 1) v[i] *= splat(factors[8 * group + i]);
        }
        butterflies<8>(v);
#pragma GCC unroll 8
        for (int i = 0; i < 8; ++i) store(v[i], first + i * step * stride + column);
      }
    }
  }
}

void interleave(const int8_t* codes, int64_t depth, int8_t* panel) {
  const int64_t groups = depth / 4;
  for (int64_t group = 0; group < groups; group += 4) {
    for (int64_t row = 0; row < kPanelWidth; row += 4) {
      transpose_4x4(reinterpret_cast<const float*>(codes) + row * groups + group, groups,
                    reinterpret_cast<float*>(panel) + group * kPanelWidth + row, kPanelWidth);
    }
  }
}

void transpose(const int8_t* from, int8_t* to) {
  // Four outputs by four codes, of which the panel has 16 by 16.
  using Square = int8_t __attribute__((vector_size(16)));
  for (int row = 0; row < 16; ++row) {
#pragma GCC unroll 16
    for (int column = 0; column < 16; ++column) {
      Square square;
      std::memcpy(&square, from + (16 * row + column) * sizeof square, sizeof square);
      square = __builtin_shufflevector(square, square, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7,
                                       11, 15);
      std::memcpy(to + (16 * column + row) * sizeof square, &square, sizeof square);
    }
  }
}

/// Rows and ranks past the end repeat the last, so every dot product takes the same steps.
template <int kRows>
void project_rows(const float* x, int64_t rows, int64_t k, const float* down, int64_t rank,
                  float scale, float* low) {
  constexpr int kRanks = 4;
  for (int64_t first = 0; first < rank; first += kRanks) {
    Vec sums[kRows][kRanks];
    const float* left[kRows];
    const float* right[kRanks];
    for (int64_t j = 0; j < kRanks; ++j) right[j] = down + std::min(first + j, rank - 1) * k;
    for (int64_t i = 0; i < kRows; ++i) {
      left[i] = x + std::min(i, rows - 1) * k;
      for (Vec& sum : sums[i]) sum = splat(0);
    }
    for_vectors(k, [&](int64_t at, int64_t lanes) HWY_ATTR __attribute__((always_inline)) {
      Vec row[kRows];
#pragma GCC unroll 4
      for (int i = 0; i < kRows; ++i) row[i] = load(left[i] + at, lanes);
#pragma GCC unroll 4
      for (int j = 0; j < kRanks; ++j) {
        const Vec factor = load(right[j] + at, lanes);
#pragma GCC unroll 4
        for (int i = 0; i < kRows; ++i) sums[i][j] = hn::MulAdd(row[i], factor, sums[i][j]);
      }
    });
#pragma GCC unroll 4
    for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 4
      for (int j = 0; j < kRanks; ++j) {
        if (i < rows && first + j < rank) low[i * rank + first + j] = scale * sum_lanes(sums[i][j]);
      }
    }
  }
}

void project(const float* x, int64_t rows, int64_t k, const float* down, int64_t rank, float scale,
             float* low) {
  constexpr int kRows = kRegisters == 32 ? 4 : 3;
  if (rows == 1) return project_rows<1>(x, 1, k, down, rank, scale, low);
  for (int64_t row = 0; row < rows; row += kRows)
    project_rows<kRows>(x + row * k, rows - row, k, down, rank, scale, low + row * rank);
}

template <int kRows>
HWY_INLINE void finish_rows(const int32_t* sums, int64_t first, const PanelOutput& out) {
  const RowScale* rows = out.row_scales + first;
  Vec v[kRows * kVectors];
#pragma GCC unroll 16
  for (int i = 0; i < kRows * kVectors; ++i) {
    const auto excess = hn::Set(kIntegers, out.weight_offset * rows[i / kVectors].code_sum);
    v[i] = hn::ConvertTo(kFloats,
                         hn::LoadU(kIntegers, sums + first * kPanelWidth + i * kLanes) - excess);
  }
  if (out.side.scales != nullptr) {
#pragma GCC unroll 16
    for (int i = 0; i < kRows * kVectors; ++i)
      v[i] *= load(out.side.scales + i % kVectors * kLanes);
  }
  rotate(v);
#pragma GCC unroll 16
  for (int i = 0; i < kRows * kVectors; ++i) {
    const int at = i % kVectors * kLanes;
    const RowScale& row = rows[i / kVectors];
    const Vec exact =
        hn::MulAdd(splat(row.centre), load(out.side.centres + at), load(out.addends + at));
    v[i] = hn::MulAdd(v[i], splat(row.scale) * load(out.side.factors + at), exact);
  }
  const float* low = out.low + first * out.rank;
  for (int64_t r = 0; r < out.rank; ++r) {
    const float* up = out.addends + (r + 1) * kPanelWidth;
#pragma GCC unroll 16
    for (int i = 0; i < kRows * kVectors; ++i)
      v[i] = hn::MulAdd(splat(low[i / kVectors * out.rank + r]), load(up + i % kVectors * kLanes),
                        v[i]);
  }
  HWY_ALIGN float last[kRows * kPanelWidth];
  const bool is_whole = out.width == kPanelWidth;
  float* to = is_whole ? out.y + first * out.stride : last;
  const int64_t stride = is_whole ? out.stride : kPanelWidth;
#pragma GCC unroll 16
  for (int i = 0; i < kRows * kVectors; ++i)
    store(v[i], to + i / kVectors * stride + i % kVectors * kLanes);
  for (int64_t row = 0; !is_whole && row < kRows; ++row)
    std::copy_n(last + row * kPanelWidth, out.width, out.y + (first + row) * out.stride);
}

HWY_FLATTEN void finish(const int32_t* sums, int64_t rows, const PanelOutput& output) {
  const PanelOutput out = output;  // or every store would make the compiler read it again
  int64_t row = 0;
  for (; kSideBySide > 1 && row + kSideBySide <= rows; row += kSideBySide)
    finish_rows<kSideBySide>(sums, row, out);
  for (; row < rows; ++row) finish_rows<1>(sums, row, out);
}

}  // namespace

const Int8Steps* target_int8_steps() {
  static constexpr Int8Steps kSteps{quantize,   moments,   balance, rotate_columns,
                                    interleave, transpose, project, finish};
  return &kSteps;
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(target_int8_steps);

const Int8Steps& int8_steps() { return *HWY_DYNAMIC_DISPATCH(target_int8_steps)(); }

}  // namespace nntrainer::kernels
#endif
