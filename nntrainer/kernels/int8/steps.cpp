#include "kernels/int8/steps.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/int8/tile.h"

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

/// The Hadamard transform from vector to vector.
template <int kCount>
HWY_INLINE void butterflies(Vec (&v)[kCount]) {
#pragma GCC unroll 6
  for (int distance = 1; distance < kCount; distance *= 2) {
#pragma GCC unroll 16
    for (int i = 0; i < kCount; ++i) {
      if ((i & distance) != 0) continue;
      const Vec sum = v[i] + v[i + distance];
      v[i + distance] = v[i] - v[i + distance];
      v[i] = sum;
    }
  }
}

HWY_INLINE void rotate(Vec (&v)[kVectors]) {
  butterflies(v);
#pragma GCC unroll 4
  for (int distance = 1; distance < kLanes; distance *= 2) {
    const auto lanes = hn::Iota(kIntegers, 0);
    const auto bit = hn::Set(kIntegers, distance);
    const auto partners = hn::IndicesFromVec(kFloats, hn::Xor(lanes, bit));
    const Vec signs =
        hn::IfThenElse(hn::RebindMask(kFloats, hn::TestBit(lanes, bit)), splat(-1), splat(1));
#pragma GCC unroll 16
    for (Vec& each : v) each = hn::MulAdd(each, signs, hn::TableLookupLanes(each, partners));
  }
}

HWY_FLATTEN RowScale quantize(const float* x, int64_t count, const Side& given, int offset,
                              float* scratch, int8_t* codes) {
  const Side side = given;  // or every store would make the compiler read it again
  Vec centre = splat(0);
  // As integers, the bits of magnitudes have their order, with NaN above all.
  auto largest = hn::Zero(kIntegers);
  int64_t depth = 0;
  for (; depth < count; depth += kPanelWidth) {
    const float* from = x + depth;
    if (count - depth < kPanelWidth) {
      std::memmove(scratch + depth, from, (count - depth) * sizeof(float));
      std::fill(scratch + count, scratch + depth + kPanelWidth, 0.0F);
      from = scratch + depth;
    }
    Vec v[kVectors];
#pragma GCC unroll 16
    for (int i = 0; i < kVectors; ++i) v[i] = load(from + i * kLanes);
    if (side.factors != nullptr) {
      Vec own = splat(0);
#pragma GCC unroll 16
      for (int i = 0; i < kVectors; ++i) {
        own = hn::MulAdd(v[i], load(side.centres + depth + i * kLanes), own);
        v[i] *= load(side.factors + depth + i * kLanes);
      }
      centre += own;
    }
    rotate(v);
#pragma GCC unroll 16
    for (int i = 0; i < kVectors; ++i) {
      if (side.scales != nullptr) v[i] *= load(side.scales + depth + i * kLanes);
      largest = hn::Max(largest, hn::BitCast(kIntegers, hn::Abs(v[i])));
      store(v[i], scratch + depth + i * kLanes);
    }
  }
  const auto peak = std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(kIntegers, largest)));
  if (!std::isfinite(peak) || peak < 128 * std::numeric_limits<float>::min()) {
    std::memset(codes, offset, depth);
    return {peak * 0, 0, sum_lanes(centre)};
  }

  const hn::Rebind<int8_t, Floats> bytes;
  const Vec inverse = splat(127 / peak);
  const auto flip = hn::Set(bytes, static_cast<int8_t>(offset));
  // The low bits of a sum with this are the nearest integer.
  const Vec rounder = splat(0x1.8p23F);
  auto sum = hn::Zero(kIntegers);
#pragma GCC unroll 4
  for (int64_t i = 0; i < depth; i += kLanes) {
    const auto code = hn::BitCast(kIntegers, hn::MulAdd(load(scratch + i), inverse, rounder)) -
                      hn::BitCast(kIntegers, rounder);
    sum += code;
    hn::StoreU(hn::Xor(hn::DemoteTo(bytes, code), flip), bytes, codes + i);
  }
  return {peak / 127, hn::GetLane(hn::SumOfLanes(kIntegers, sum)), sum_lanes(centre)};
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
        butterflies(v);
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

HWY_FLATTEN void finish(const int32_t* sums, int64_t rows, const PanelOutput& output) {
  const PanelOutput out = output;  // or every store would make the compiler read it again
  for (int64_t row = 0; row < rows; ++row, sums += kPanelWidth) {
    const auto excess = hn::Set(kIntegers, out.weight_offset * out.row_scales[row].code_sum);
    Vec v[kVectors];
#pragma GCC unroll 16
    for (int i = 0; i < kVectors; ++i) {
      v[i] = hn::ConvertTo(kFloats, hn::LoadU(kIntegers, sums + i * kLanes) - excess);
      if (out.side.scales != nullptr) v[i] *= load(out.side.scales + i * kLanes);
    }
    rotate(v);
    const Vec scale = splat(out.row_scales[row].scale);
    const Vec centre = splat(out.row_scales[row].centre);
#pragma GCC unroll 16
    for (int i = 0; i < kVectors; ++i) {
      const Vec exact =
          hn::MulAdd(centre, load(out.side.centres + i * kLanes), load(out.addends + i * kLanes));
      v[i] = hn::MulAdd(v[i], scale * load(out.side.factors + i * kLanes), exact);
    }
    for (int64_t r = 0; r < out.rank; ++r) {
      const Vec factor = splat(out.low[row * out.rank + r]);
      const float* up = out.addends + (r + 1) * kPanelWidth;
#pragma GCC unroll 16
      for (int i = 0; i < kVectors; ++i) v[i] = hn::MulAdd(factor, load(up + i * kLanes), v[i]);
    }
    HWY_ALIGN float last[kPanelWidth];
    float* to = out.width == kPanelWidth ? out.y + row * out.stride : last;
#pragma GCC unroll 16
    for (int i = 0; i < kVectors; ++i) store(v[i], to + i * kLanes);
    if (to == last) std::copy_n(last, out.width, out.y + row * out.stride);
  }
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
