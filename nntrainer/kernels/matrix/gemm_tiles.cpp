#include "kernels/matrix/gemm_tiles.h"

#include <algorithm>

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matrix/gemm_tiles.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/simd-inl.h"
#include "kernels/simd/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {
namespace {

// 6 by 2 vectors leaves 4 of 16 registers for operands, and 6 by 4 leaves 8 of 32.
constexpr int kTileVectors = kRegisters == 32 ? 4 : 2;
constexpr int64_t kPanel = kTileVectors * kLanes;
constexpr int64_t kLineFloats = 16;

// How far ahead of its reads a tile with nothing else to fetch prefetches its panel, in steps.
constexpr int64_t kPanelLead = 8;

/// A tile spends fewer instructions when it knows its strides: b packed, and a in contiguous rows
/// or in a gathered strip. Such a tile prefetches only its own panel. A packing tile is like any
/// other, but also copies what it reads of b.
enum class Layout { kAny, kRows, kStrip, kPacking };

/// Only the last vector may be short, with `last_lanes` lanes.
template <int kRows, int kVectors, Layout kLayout = Layout::kAny>
HWY_INLINE void tile(const Gemm& p, const float* a, const float* b, const Panels& panels, float* c,
                     const float* bias, int64_t last_lanes, TilePrefetch ahead = {},
                     float* packed = nullptr) {
  constexpr bool kKnown = kLayout == Layout::kRows || kLayout == Layout::kStrip;
  const int64_t a_row = kLayout == Layout::kStrip ? 1 : p.a.row_stride;
  const int64_t a_step = !kKnown ? p.a.column_stride : kLayout == Layout::kRows ? 1 : kTileRows;
  const int64_t b_stride = kKnown ? kPanel : panels.row_stride;
  const int64_t b_panel = panels.panel_stride;
  const int64_t c_stride = p.c_stride;
  const bool accumulate = p.accumulate;
  const auto lanes = [&](int v) { return v + 1 < kVectors ? int64_t{kLanes} : last_lanes; };
  Vec sums[kRows][kVectors];
#pragma GCC unroll 8
  for (int v = 0; v < kVectors; ++v) {
    const Vec start = bias != nullptr ? load(bias + v * kLanes, lanes(v)) : splat(0);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      sums[r][v] = start;
      if (v * kLanes % kLineFloats == 0)
        __builtin_prefetch(c + r * c_stride + (kVectors + v) * kLanes, 1);
    }
  }
  // Unrolled by hand, this loop makes g++ spill sums.
#pragma GCC unroll 4
  for (int64_t left = p.k; left > 0; --left, a += a_step, b += b_stride, ahead.at += ahead.step) {
    if constexpr (kKnown) {
      __builtin_prefetch(b + kPanelLead * kPanel);
    } else {
      __builtin_prefetch(ahead.at, 0, 2);
    }
    Vec row[kVectors];
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v)
      row[v] = load(b + v / kTileVectors * b_panel + v % kTileVectors * kLanes);
    if constexpr (kLayout == Layout::kPacking) {
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v, packed += kLanes) store(row[v], packed);
    }

#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      const Vec factor = splat(a[r * a_row]);
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(factor, row[v], sums[r][v]);
    }
  }
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r, c += c_stride) {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      float* to = c + v * kLanes;
      store(accumulate ? sums[r][v] + load(to, lanes(v)) : sums[r][v], to, lanes(v));
    }
  }
}

template <int kRows, int kVectors>
HWY_INLINE void last_tile(const Gemm& p, const float* a, const float* b, const Panels& panels,
                          float* c, const float* bias, int64_t width, TilePrefetch ahead) {
  if constexpr (kVectors > 1) {
    if (width <= (kVectors - 1) * kLanes)
      return last_tile<kRows, kVectors - 1>(p, a, b, panels, c, bias, width, ahead);
  }
  tile<kRows, kVectors>(p, a, b, panels, c, bias, width - (kVectors - 1) * kLanes, ahead);
}

/// Says what each tile of a strip prefetches.
class StripPrefetcher {
 public:
  StripPrefetcher(const Gemm& p, const Prefetches& upcoming, int64_t row) : other_(upcoming.other) {
    if (upcoming.a.data == nullptr) return;
    // Dense rows are one run and a transposed strip is one line a step, which a single tile
    // covers. Otherwise the tiles take a row each.
    const bool dense = upcoming.a.row_stride == p.k;
    own_ = {upcoming.a.from(row, 0).data, dense ? kTileRows : upcoming.a.column_stride};
    own_stride_ = upcoming.a.row_stride;
    own_left_ = dense || own_stride_ == 1 ? 1 : kTileRows;
  }

  bool done() const { return own_left_ == 0 && (other_ == nullptr || other_->done()); }

  /// With nothing left to fetch, it gives `idle`, which the tile reads anyway.
  TilePrefetch take(const float* idle) {
    if (own_left_ == 0) return done() ? TilePrefetch{idle, 0} : other_->take();
    --own_left_;
    return {std::exchange(own_.at, own_.at + own_stride_), own_.step};
  }

 private:
  Prefetcher* other_;
  TilePrefetch own_{};
  int64_t own_stride_ = 0;
  int64_t own_left_ = 0;
};

Layout layout_of(const MatrixView& a, const Panels& panels) {
  if (panels.row_stride != kPanel) return Layout::kAny;
  if (a.column_stride == 1) return Layout::kRows;
  return a.row_stride == 1 && a.column_stride == kTileRows ? Layout::kStrip : Layout::kAny;
}

/// `kRows` rows of a stay in the first-level cache while the panels stream past.
template <int kRows>
void strip(const Gemm& p, const Panels& panels, const Prefetches& upcoming, int64_t row) {
  const float* a = p.a.from(row, 0).data;
  const float* b = panels.data;
  float* c = p.c + row * p.c_stride;
  const auto bias = [&](int64_t column) { return p.bias != nullptr ? p.bias + column : nullptr; };
  StripPrefetcher ahead(p, upcoming, row);
  // Each tile prefetches c for the next one. The first of the next strip may be on other pages.
  for (int64_t r = 0; r < kTileRows; ++r) __builtin_prefetch(c + (kRows + r) * p.c_stride, 1, 2);

  int64_t column = 0;
  // Few rows take several panels at once, to have enough independent sums.
  if constexpr (constexpr int kWide = 8 / (kRows * kTileVectors); kWide > 1) {
    for (; column + kWide * kPanel <= p.n;
         column += kWide * kPanel, b += kWide * panels.panel_stride)
      tile<kRows, kWide * kTileVectors>(p, a, b, panels, c + column, bias(column), kLanes,
                                        ahead.take(a));
  }
  const Layout layout = kRows == kTileRows ? layout_of(p.a, panels) : Layout::kAny;
  for (; column + kPanel <= p.n; column += kPanel, b += panels.panel_stride) {
    if (layout == Layout::kAny || !ahead.done()) {
      tile<kRows, kTileVectors>(p, a, b, panels, c + column, bias(column), kLanes, ahead.take(a));
    } else if (layout == Layout::kRows) {
      tile<kRows, kTileVectors, Layout::kRows>(p, a, b, panels, c + column, bias(column), kLanes);
    } else {
      tile<kRows, kTileVectors, Layout::kStrip>(p, a, b, panels, c + column, bias(column), kLanes);
    }
  }
  if (column < p.n)
    last_tile<kRows, kTileVectors>(p, a, b, panels, c + column, bias(column), p.n - column,
                                   ahead.take(a));
}

void finish_row(const Gemm& p, int64_t row) {
  float* c = p.c + row * p.c_stride;
  const float* addend = p.addend != nullptr ? p.addend + row * p.c_stride : nullptr;
  const Vec low = splat(p.low);
  const Vec high = splat(p.high);
  for_vectors(p.n, [&](int64_t i, int64_t lanes) HWY_ATTR {
    Vec y = load(c + i, lanes);
    if (addend != nullptr) y += load(addend + i, lanes);
    // Min and Max would lose a NaN.
    store(hn::IfThenElse(y < low, low, hn::IfThenElse(y > high, high, y)), c + i, lanes);
  });
}

void multiply(const Gemm& p, const Panels& panels, const Prefetches& upcoming) {
  const bool finishes = p.finishes();
  for (int64_t row = 0; row < p.m;) {
    // A tile of one or two rows waits on its own sums, so 8 rows go as 4 and 4, not 6 and 2.
    const int64_t left = p.m - row;
    const int64_t rows = left == 7 || left == 8 ? 4 : std::min(left, kTileRows);
    switch (rows) {
      case 1:
        strip<1>(p, panels, upcoming, row);
        break;
      case 2:
        strip<2>(p, panels, upcoming, row);
        break;
      case 3:
        strip<3>(p, panels, upcoming, row);
        break;
      case 4:
        strip<4>(p, panels, upcoming, row);
        break;
      case 5:
        strip<5>(p, panels, upcoming, row);
        break;
      default:
        strip<kTileRows>(p, panels, upcoming, row);
    }
    for (int64_t r = 0; finishes && r < rows; ++r) finish_row(p, row + r);
    row += rows;
  }
}

void multiply_and_pack(const Gemm& p, float* packed, Prefetcher* next) {
  const Panels panels{p.b.data, p.b.row_stride, kPanel};
  StripPrefetcher ahead(p, {.other = next}, 0);
  for (int64_t column = 0; column < p.n; column += kPanel) {
    tile<kTileRows, kTileVectors, Layout::kPacking>(
        p, p.a.data, p.b.data + column, panels, p.c + column,
        p.bias != nullptr ? p.bias + column : nullptr, kLanes, ahead.take(p.a.data),
        packed + column * p.k);
  }
  for (int64_t row = 0; p.finishes() && row < kTileRows; ++row) finish_row(p, row);
}

float* packed_at(float* packed, int64_t k, int64_t row, int64_t column) {
  return packed + column / kPanel * kPanel * k + row * kPanel + column % kPanel;
}

/// `b` is a copy, or every vector stored would make the compiler read it again.
void pack_rows(const MatrixView b, int64_t k, int64_t n, float* packed) {
  // A few rows at a time: reads stay sequential, and writes to one panel share cache lines' sets
  // with few others.
  constexpr int64_t kRowsAtOnce = 4;
  const int64_t whole = n / kPanel * kPanel;
  for (int64_t first = 0; first < k; first += kRowsAtOnce) {
    const int64_t rows = std::min(kRowsAtOnce, k - first);
    for (int64_t column = 0; column < whole; column += kPanel) {
      const float* from = b.from(first, column).data;
      float* to = packed + column * k + first * kPanel;
#pragma GCC unroll 2
      for (int64_t r = 0; r < rows; ++r, from += b.row_stride, to += kPanel) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < kPanel; i += kLanes) {
          if (i % kLineFloats == 0) __builtin_prefetch(from + i + kRowsAtOnce * b.row_stride);
          store(load(from + i), to + i);
        }
      }
    }
  }
  for (int64_t column = whole; column < n; column += kLanes) {
    float* to = packed_at(packed, k, 0, column);
    for (int64_t row = 0; row < k; ++row)
      store(load(b.from(row, column).data, n - column), to + row * kPanel);
  }
}

/// Packs four columns that each lie contiguous in memory. Returns the rows done.
int64_t transpose_four(const float* from, int64_t stride, int64_t k, float* to) {
  int64_t row = 0;
  for (; kLanes >= 4 && row + 4 <= k; row += 4) {
    __builtin_prefetch(from + row + (4 + row / 4 % 4) * stride);
    transpose_4x4(from + row, stride, to + row * kPanel, kPanel);
  }
  return row;
}

void pack(const MatrixView& b, int64_t k, int64_t n, float* packed) {
  if (b.column_stride == 1) return pack_rows(b, k, n, packed);
  const int64_t padded = (n + kLanes - 1) / kLanes * kLanes;
  for (int64_t first = 0; first < padded; first += 4) {
    const bool fast = b.row_stride == 1 && first + 4 <= n;
    const int64_t done = fast ? transpose_four(b.from(0, first).data, b.column_stride, k,
                                               packed_at(packed, k, 0, first))
                              : 0;
    for (int64_t column = first; column < std::min(first + 4, padded); ++column) {
      float* to = packed_at(packed, k, 0, column);
      for (int64_t row = done; row < k; ++row)
        to[row * kPanel] = column < n ? *b.from(row, column).data : 0;
    }
  }
}

}  // namespace

const GemmTiles* target_tiles() {
  static constexpr GemmTiles kTiles{kLanes, kPanel, multiply, multiply_and_pack, pack};
  return &kTiles;
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(target_tiles);

const GemmTiles& gemm_tiles() { return *HWY_DYNAMIC_DISPATCH(target_tiles)(); }

}  // namespace nntrainer::kernels
#endif
