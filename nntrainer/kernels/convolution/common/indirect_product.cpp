#include "kernels/convolution/common/indirect_product.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/common/indirect_product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/convolution/common/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {
namespace {

constexpr int kMaxVectors = kRegisters == 32 ? 4 : 2;

/// Each row of a tile takes a pointer, and x86 has no room for more than nine.
constexpr int max_rows(int vectors) { return std::min(9, kRegisters * 3 / 4 / vectors); }

template <int kRows, int kVectors>
using Sums = Vec[kRows][kVectors];

HWY_INLINE void prefetch_upcoming(const IndirectProduct& p, int64_t row, int64_t rows) {
  for (const Upcoming& upcoming : p.upcoming) {
    const float* from = upcoming.data + row * upcoming.step;
    for (int64_t i = 0; i < rows * upcoming.step; i += kCacheLineFloats)
      __builtin_prefetch(from + i, 0, 2);
  }
}

/// With `kFetches`, it also prefetches `ahead_step` floats of `ahead` for each term.
template <int kRows, int kVectors, bool kFetches = false>
HWY_INLINE const float* sum_tile(const IndirectProduct& p, int64_t row, Sums<kRows, kVectors>& sums,
                                 const float* ahead = nullptr, int64_t ahead_step = 0) {
  const float* a[kRows];
#pragma GCC unroll 9
  for (int r = 0; r < kRows; ++r) {
    a[r] = p.a + p.a_rows[row + r];
    __builtin_prefetch(p.c + p.c_rows[row + r], 1);
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) sums[r][v] = splat(0);
  }
  const int64_t a_step = p.a_step;
  const int64_t b_step = p.b_step;
  for (const Terms& terms : p.terms) {
    const float* b = p.b + terms.b;
    const float* const end = b + terms.count * b_step;
    int64_t at = terms.a;
    do {
      if constexpr (kFetches) __builtin_prefetch(ahead += ahead_step, 0, 2);
      Vec b_row[kVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) b_row[v] = load(b + v * kLanes);
#pragma GCC unroll 9
      for (int r = 0; r < kRows; ++r) {
        const Vec factor = splat(a[r][at]);
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(factor, b_row[v], sums[r][v]);
      }
      at += a_step;
      b += b_step;
    } while (b != end);
  }
  return ahead;
}

/// Whole vectors, with at most an addend: what all sums but the last of a convolution need.
template <int kRows, int kVectors>
HWY_INLINE void store_plain(const IndirectProduct& p, int64_t row,
                            const Sums<kRows, kVectors>& sums) {
  float* const c = p.c;
  const float* const addend = p.epilogue.addend;
  const int64_t* const offsets = p.c_rows + row;
#pragma GCC unroll 9
  for (int r = 0; r < kRows; ++r) {
    const int64_t offset = offsets[r];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const int64_t at = offset + v * kLanes;
      store(addend != nullptr ? sums[r][v] + load(addend + at) : sums[r][v], c + at);
    }
  }
}

/// With the whole epilogue, while the sums are in registers. Shallow sums would otherwise take
/// longer to finish than to make.
template <int kRows, int kVectors>
HWY_INLINE void store_finished(const IndirectProduct& p, int64_t row,
                               const Sums<kRows, kVectors>& sums) {
  float* const c = p.c;
  const Epilogue e = p.epilogue;
  const int64_t* const offsets = p.c_rows + row;
  const int64_t last_lanes = HWY_MEM_OPS_MIGHT_FAULT ? kLanes : p.width - (kVectors - 1) * kLanes;
  const auto lanes = [&](int v) { return v + 1 < kVectors ? int64_t{kLanes} : last_lanes; };
  const Vec low = splat(e.low);
  const Vec high = splat(e.high);
#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v) {
    const Vec scale = e.scale != nullptr ? load(e.scale + v * kLanes, lanes(v)) : splat(1);
    const Vec bias = e.bias != nullptr ? load(e.bias + v * kLanes, lanes(v)) : splat(0);
#pragma GCC unroll 9
    for (int r = 0; r < kRows; ++r) {
      const int64_t at = offsets[r] + v * kLanes;
      Vec sum = hn::MulAdd(sums[r][v], scale, bias);
      if (e.addend != nullptr) sum += load(e.addend + at, lanes(v));
      store(at_most(at_least(sum, low), high), c + at, lanes(v));
    }
  }
}

template <int kRows, int kVectors>
HWY_NOINLINE void finish_tiles(const IndirectProduct& p, int64_t end) {
  // The tiles share out a next b of the same size, at no more than a line for each term.
  const int64_t ahead_step =
      p.next_b != nullptr ? std::min(kCacheLineFloats, ceil_div(p.b_step * kRows, end + 1)) : 0;
  const float* ahead = p.next_b != nullptr ? p.next_b : p.b;
  for (int64_t row = 0; row < end; row += kRows) {
    prefetch_upcoming(p, row, kRows);
    Sums<kRows, kVectors> sums;
    constexpr bool kFetches = kVectors == kMaxVectors;
    ahead = sum_tile<kRows, kVectors, kFetches>(p, row, sums, ahead, ahead_step);
    store_finished<kRows, kVectors>(p, row, sums);
  }
}

constexpr int kHeldRows = 36;  // a multiple of most tile heights

/// Multiplies whole tiles from `row` to `end`. The sums go to c, or else row by row to `held`.
template <int kRows, int kVectors>
HWY_NOINLINE void multiply_tiles(const IndirectProduct& p, int64_t row, int64_t end, float* held) {
  for (; row < end; row += kRows) {
    prefetch_upcoming(p, row, kRows);
    Sums<kRows, kVectors> sums;
    sum_tile<kRows, kVectors>(p, row, sums);
    if (held == nullptr) {
      store_plain<kRows, kVectors>(p, row, sums);
      continue;
    }
#pragma GCC unroll 9
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v, held += kLanes) store(sums[r][v], held);
    }
  }
}

template <int kRows, int kVectors>
HWY_INLINE void multiply_short_tile(const IndirectProduct& p, int64_t row, int64_t end,
                                    float* held) {
  if (end - row == kRows) return multiply_tiles<kRows, kVectors>(p, row, end, held);
  if constexpr (kRows > 1) multiply_short_tile<kRows - 1, kVectors>(p, row, end, held);
}

/// A tile of few rows waits on its own sums, so the last two tiles share what is left evenly.
constexpr int64_t short_rows(int64_t count, int tile_rows) {
  return count % tile_rows == 0 ? 0 : std::min(count, count % tile_rows + tile_rows);
}

template <int kVectors>
HWY_NOINLINE void multiply_rows(const IndirectProduct& p, int64_t row, int64_t end, float* held) {
  constexpr int kRows = max_rows(kVectors);
  const int64_t count = end - row;
  const int64_t left = short_rows(count, kRows);
  const int64_t last = left > kRows ? left / 2 : 0;
  const auto held_at = [&](int64_t at) {
    return held != nullptr ? held + (at - row) * kVectors * kLanes : held;
  };
  if (left < count) multiply_tiles<kRows, kVectors>(p, row, end - left, held);
  if (left > 0)
    multiply_short_tile<kRows, kVectors>(p, end - left, end - last, held_at(end - left));
  if (last > 0) multiply_short_tile<kRows, kVectors>(p, end - last, end, held_at(end - last));
}

/// Kept out of the tiles, of which there are dozens.
HWY_NOINLINE HWY_FLATTEN void finish_rows(const IndirectProduct& p, int64_t first, int64_t end,
                                          const float* held, int64_t held_step) {
  float* const c = p.c;
  const int64_t* const offsets = p.c_rows;
  for_vectors(p.width, [&](int64_t column, int64_t lanes) HWY_ATTR {
    const ChannelEpilogue epilogue(p.epilogue, column, lanes);
    const float* sum = held + column;
    for (int64_t row = first; row < end; ++row, sum += held_step) {
      epilogue.finish(load(sum), c, offsets[row] + column);
    }
  });
}

template <int kVectors>
HWY_INLINE void multiply_vectors(const IndirectProduct& p) {
  if constexpr (kVectors > 1) {
    if (p.width <= (kVectors - 1) * kLanes) return multiply_vectors<kVectors - 1>(p);
  }
  const Epilogue& e = p.epilogue;
  if (p.width == kVectors * kLanes && e.bias == nullptr && e.scale == nullptr && !e.clamps()) {
    return multiply_rows<kVectors>(p, 0, p.rows, nullptr);
  }
  int64_t row = 0;
  if (!HWY_MEM_OPS_MIGHT_FAULT || p.width == kVectors * kLanes) {
    constexpr int kRows = max_rows(kVectors);
    row = p.rows - short_rows(p.rows, kRows);
    finish_tiles<kRows, kVectors>(p, row);
  }
  HWY_ALIGN float held[kHeldRows * kVectors * kLanes];
  for (; row < p.rows; row += kHeldRows) {
    const int64_t end = std::min(p.rows, row + kHeldRows);
    multiply_rows<kVectors>(p, row, end, held);
    finish_rows(p, row, end, held, kVectors * kLanes);
  }
}

}  // namespace

void multiply_indirect(const IndirectProduct& product) { multiply_vectors<kMaxVectors>(product); }

void gather_vectors(std::span<const float> from, std::span<const int64_t> offsets, int64_t width,
                    float* to, int64_t to_step) {
  for (const int64_t offset : offsets) {
    for (int64_t i = 0; i < width; i += kLanes) {
      store(load(from.data() + offset + i, std::ssize(from) - offset - i), to + i);
    }
    to += to_step;
  }
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(multiply_indirect);
HWY_EXPORT(gather_vectors);

void multiply(const IndirectProduct& product) { HWY_DYNAMIC_DISPATCH(multiply_indirect)(product); }

void gather_rows(std::span<const float> from, std::span<const int64_t> offsets, int64_t width,
                 float* to, int64_t to_step) {
  HWY_DYNAMIC_DISPATCH(gather_vectors)(from, offsets, width, to, to_step);
}

}  // namespace nntrainer::kernels
#endif
