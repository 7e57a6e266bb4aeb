#include "kernels/convolution/direct/interleaved_product.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/direct/interleaved_product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/math-inl.h"
#include "kernels/simd/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {
namespace {

constexpr int kMaxColumns = 6;

/// The registers hold the sums, an element of a for each row, and one of b.
constexpr int max_rows(int columns) { return std::min(8, (kRegisters - 1) / (columns + 1)); }

/// With `kAccumulates`, b is interleaved too and the sums start from c.
template <bool kAccumulates, int kRows, int kColumns>
HWY_INLINE void tile(const IndirectProduct& p, int64_t row, int64_t column) {
  constexpr int64_t kBFloats = kAccumulates ? kLanes : 1;
  const float* a[kRows];
  float* c[kRows];
  Vec sums[kRows][kColumns];
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
    a[r] = p.a + p.a_rows[row + r] * kLanes;
    c[r] = p.c + (p.c_rows[row + r] + column) * kLanes;
#pragma GCC unroll 6
    for (int j = 0; j < kColumns; ++j)
      sums[r][j] = kAccumulates ? load(c[r] + j * kLanes) : splat(0);
  }
  const int64_t a_step = p.a_step * kLanes;
  const int64_t b_step = p.b_step * kBFloats;
  for (const Terms& terms : p.terms) {
    const float* b = p.b + (terms.b + column) * kBFloats;
    int64_t at = terms.a * kLanes;
    for (int64_t left = terms.count; left > 0; --left, at += a_step, b += b_step) {
      Vec a_column[kRows];
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) a_column[r] = load(a[r] + at);
#pragma GCC unroll 6
      for (int j = 0; j < kColumns; ++j) {
        const Vec factor = kAccumulates ? load(b + j * kLanes) : splat(b[j]);
#pragma GCC unroll 8
        for (int r = 0; r < kRows; ++r) sums[r][j] = hn::MulAdd(a_column[r], factor, sums[r][j]);
      }
    }
  }
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 6
    for (int j = 0; j < kColumns; ++j) store(sums[r][j], c[r] + j * kLanes);
  }
}

template <bool kAccumulates, int kRows, int kColumns>
HWY_NOINLINE void multiply_rows(const IndirectProduct& p, int64_t row, int64_t column) {
  for (; row + kRows <= p.rows; row += kRows) tile<kAccumulates, kRows, kColumns>(p, row, column);
  if constexpr (kRows > 1) {
    if (row < p.rows) multiply_rows<kAccumulates, kRows / 2, kColumns>(p, row, column);
  }
}

template <bool kAccumulates, int kColumns = kMaxColumns>
HWY_INLINE void multiply_columns(const IndirectProduct& p, int64_t column, int64_t count) {
  if (count == kColumns)
    return multiply_rows<kAccumulates, max_rows(kColumns), kColumns>(p, 0, column);
  if constexpr (kColumns > 1) multiply_columns<kAccumulates, kColumns - 1>(p, column, count);
}

template <bool kAccumulates>
void multiply_all(const IndirectProduct& p) {
  for (int64_t column = 0; column < p.width;) {
    const int64_t left = p.width - column;
    const int64_t count = left <= kMaxColumns      ? left
                          : left < 2 * kMaxColumns ? left / 2
                                                   : kMaxColumns;
    multiply_columns<kAccumulates>(p, column, count);
    column += count;
  }
}

/// `to[column][row] = from[row][column]`.
void transpose(const float* from, int64_t from_step, int64_t rows, int64_t columns, float* to,
               int64_t to_step) {
  const int64_t fast_rows = rows / 4 * 4;
  const int64_t fast_columns = columns / 4 * 4;
  for (int64_t row = 0; row < fast_rows; row += 4) {
    for (int64_t column = 0; column < fast_columns; column += 4) {
      transpose_4x4(from + row * from_step + column, from_step, to + column * to_step + row,
                    to_step);
    }
  }
  for (int64_t row = fast_columns == columns ? fast_rows : 0; row < rows; ++row) {
    for (int64_t column = row < fast_rows ? fast_columns : 0; column < columns; ++column) {
      to[column * to_step + row] = from[row * from_step + column];
    }
  }
}

}  // namespace

void interleave_images(const float* from, int64_t image_step, int64_t images, int64_t count,
                       float* to) {
  if (images < kLanes) std::fill_n(to, count * kLanes, 0.0F);
  transpose(from, image_step, images, count, to, kLanes);
}

void deinterleave_images(const float* from, int64_t count, float* to, int64_t image_step,
                         int64_t images) {
  transpose(from, kLanes, count, images, to, image_step);
}

void multiply_lanes(const IndirectProduct& product) { multiply_all<false>(product); }
void accumulate_lanes(const IndirectProduct& product) { multiply_all<true>(product); }

void finish_lanes(const Epilogue& epilogue, int64_t channels, int64_t count, float* sums) {
  const Vec low = splat(epilogue.low);
  const Vec high = splat(epilogue.high);
  const float* const addend = epilogue.addend;
  const bool clamps = epilogue.clamps();
  for (int64_t channel = 0; channel < channels; ++channel) {
    const Vec scale = splat(epilogue.scale != nullptr ? epilogue.scale[channel] : 1);
    const Vec bias = splat(epilogue.bias != nullptr ? epilogue.bias[channel] : 0);
    for (int64_t at = channel * kLanes; at < count * kLanes; at += channels * kLanes) {
      Vec sum = hn::MulAdd(load(sums + at), scale, bias);
      if (addend != nullptr) sum += load(addend + at);
      store(clamps ? at_most(at_least(sum, low), high) : sum, sums + at);
    }
  }
}

void sum_each(const float* from, int64_t count, float* to) {
  for (int64_t i = 0; i < count; ++i) to[i] = sum_lanes(load(from + i * kLanes));
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(interleave_images);
HWY_EXPORT(deinterleave_images);
HWY_EXPORT(multiply_lanes);
HWY_EXPORT(accumulate_lanes);
HWY_EXPORT(finish_lanes);
HWY_EXPORT(sum_each);

void interleave(const float* from, int64_t image_step, int64_t images, int64_t count, float* to) {
  HWY_DYNAMIC_DISPATCH(interleave_images)(from, image_step, images, count, to);
}

void deinterleave(const float* from, int64_t count, float* to, int64_t image_step, int64_t images) {
  HWY_DYNAMIC_DISPATCH(deinterleave_images)(from, count, to, image_step, images);
}

void multiply_interleaved(const IndirectProduct& product) {
  HWY_DYNAMIC_DISPATCH(multiply_lanes)(product);
}

void accumulate_interleaved(const IndirectProduct& product) {
  HWY_DYNAMIC_DISPATCH(accumulate_lanes)(product);
}

void finish_interleaved(const Epilogue& epilogue, int64_t channels, int64_t count, float* sums) {
  HWY_DYNAMIC_DISPATCH(finish_lanes)(epilogue, channels, count, sums);
}

void sum_interleaved(const float* from, int64_t count, float* to) {
  HWY_DYNAMIC_DISPATCH(sum_each)(from, count, to);
}

}  // namespace nntrainer::kernels
#endif
