#include "kernels/convolution/winograd/winograd_transforms.h"

#include <array>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/winograd/winograd_transforms.cpp"
#include <hwy/foreach_target.h>

#include "kernels/convolution/common/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {
namespace {

using winograd::kSide;
using winograd::kTile;
using winograd::PointMatrices;
using winograd::TapMatrices;
using winograd::TileBlock;

// The points are 0, a, -a, b, -b and infinity. With a near 1 / b the rounding error is half that
// of the usual 1 and 2, and these have exact powers in float32.
constexpr float kA = 0.6875F;
constexpr float kB = 1.5F;
constexpr float kA2 = kA * kA;
constexpr float kB2 = kB * kB;
// Lagrange's denominators, inverted.
constexpr float kAtZero = 1 / (kA2 * kB2);
constexpr float kAtA = 1 / (2 * kA2 * (kA2 - kB2));
constexpr float kAtB = 1 / (2 * kB2 * (kB2 - kA2));

HWY_INLINE Vec plus(Vec x, float factor, Vec y) { return hn::MulAdd(splat(factor), y, x); }
HWY_INLINE Vec minus(Vec x, float factor, Vec y) { return hn::NegMulAdd(splat(factor), y, x); }

// The transforms along one axis.

struct SourceToPoints {
  static constexpr int kIn = kSide, kOut = kSide;
  static HWY_INLINE void apply(const Vec* d, Vec* p) {
    const Vec even_a = minus(d[4], kB2, d[2]);
    const Vec odd_a = minus(d[3], kB2, d[1]);
    const Vec even_b = minus(d[4], kA2, d[2]);
    const Vec odd_b = minus(d[3], kA2, d[1]);
    p[0] = minus(even_a, kA2, minus(d[2], kB2, d[0]));
    p[1] = plus(even_a, kA, odd_a);
    p[2] = minus(even_a, kA, odd_a);
    p[3] = plus(even_b, kB, odd_b);
    p[4] = minus(even_b, kB, odd_b);
    p[5] = minus(minus(d[5], kB2, d[3]), kA2, odd_a);
  }
};

struct FilterToPoints {
  static constexpr int kIn = 3, kOut = kSide;
  static HWY_INLINE void apply(const Vec* g, Vec* p) {
    const Vec even_a = plus(splat(kAtA) * g[0], kAtA * kA2, g[2]);
    const Vec even_b = plus(splat(kAtB) * g[0], kAtB * kB2, g[2]);
    p[0] = splat(kAtZero) * g[0];
    p[1] = plus(even_a, kAtA * kA, g[1]);
    p[2] = minus(even_a, kAtA * kA, g[1]);
    p[3] = plus(even_b, kAtB * kB, g[1]);
    p[4] = minus(even_b, kAtB * kB, g[1]);
    p[5] = g[2];
  }
};

struct PointsToTarget {
  static constexpr int kIn = kSide, kOut = kTile;
  static HWY_INLINE void apply(const Vec* p, Vec* y) {
    const Vec even_a = p[1] + p[2];
    const Vec odd_a = p[1] - p[2];
    const Vec even_b = p[3] + p[4];
    const Vec odd_b = p[3] - p[4];
    y[0] = p[0] + even_a + even_b;
    y[1] = plus(splat(kA) * odd_a, kB, odd_b);
    y[2] = plus(splat(kA2) * even_a, kB2, even_b);
    y[3] = plus(plus(p[5], kA2 * kA, odd_a), kB2 * kB, odd_b);
  }
};

struct TargetToPoints {
  static constexpr int kIn = kTile, kOut = kSide;
  static HWY_INLINE void apply(const Vec* y, Vec* p) {
    const Vec even_a = plus(y[0], kA2, y[2]);
    const Vec odd_a = plus(y[1], kA2, y[3]);
    const Vec even_b = plus(y[0], kB2, y[2]);
    const Vec odd_b = plus(y[1], kB2, y[3]);
    p[0] = y[0];
    p[1] = plus(even_a, kA, odd_a);
    p[2] = minus(even_a, kA, odd_a);
    p[3] = plus(even_b, kB, odd_b);
    p[4] = minus(even_b, kB, odd_b);
    p[5] = y[3];
  }
};

struct PointsToFilter {
  static constexpr int kIn = kSide, kOut = 3;
  static HWY_INLINE void apply(const Vec* p, Vec* g) {
    const Vec even_a = p[1] + p[2];
    const Vec even_b = p[3] + p[4];
    g[0] = plus(plus(splat(kAtZero) * p[0], kAtA, even_a), kAtB, even_b);
    g[1] = plus(splat(kAtA * kA) * (p[1] - p[2]), kAtB * kB, p[3] - p[4]);
    g[2] = plus(plus(p[5], kAtA * kA2, even_a), kAtB * kB2, even_b);
  }
};

/// Applies `Axis` down the columns of `read(row, column)`, then along those rows that `kRows` has a
/// bit for, and hands the results to `write(row, column, value)`. What the others need is dead
/// code.
template <typename Axis, int kRows, typename Read, typename Write>
HWY_INLINE void transform_rows(const Read& read, const Write& write) {
  Vec halfway[Axis::kOut][Axis::kIn];
#pragma GCC unroll 6
  for (int column = 0; column < Axis::kIn; ++column) {
    Vec in[Axis::kIn];
    Vec out[Axis::kOut];
#pragma GCC unroll 6
    for (int row = 0; row < Axis::kIn; ++row) in[row] = read(row, column);
    Axis::apply(in, out);
#pragma GCC unroll 6
    for (int row = 0; row < Axis::kOut; ++row) halfway[row][column] = out[row];
  }
#pragma GCC unroll 6
  for (int row = 0; row < Axis::kOut; ++row) {
    if ((kRows >> row & 1) == 0) continue;
    Vec out[Axis::kOut];
    Axis::apply(halfway[row], out);
#pragma GCC unroll 6
    for (int column = 0; column < Axis::kOut; ++column) write(row, column, out[column]);
  }
}

/// NEON holds the constants in registers too, which leaves no room for 24 halfway values. There the
/// rows go in two halves that share little arithmetic: those of a and of b, or the even and the
/// odd.
template <typename Axis, typename Read, typename Write>
HWY_INLINE void transform(const Read& read, const Write& write) {
  if constexpr (HWY_ARCH_ARM_A64 && Axis::kOut * Axis::kIn >= 24) {
    constexpr int kHalf = Axis::kOut == kSide ? 0b000111 : 0b0101;
    transform_rows<Axis, kHalf>(read, write);
    asm volatile("" ::: "memory");  // or the first half's loads are kept for the second
    transform_rows<Axis, ~kHalf>(read, write);
  } else {
    transform_rows<Axis, ~0>(read, write);
  }
}

template <typename Axis, typename Read>
HWY_INLINE void to_points(const Read& read, float* to, int64_t point_step) {
  transform<Axis>(read, [&](int, int, Vec value) HWY_ATTR {
    store(value, to);
    to += point_step;
  });
}

/// The points' rows and columns change places, so that they are read in order. The transforms are
/// the same along both axes, so changing the results' places back is all that this takes.
template <typename Axis, typename Write>
HWY_INLINE void from_points(const float* from, int64_t point_step, const Write& write) {
  int64_t at = 0;
  transform<Axis>(
      [&](int row, int column)
          HWY_ATTR { return load(from + (at = row + column == 0 ? 0 : at + point_step)); },
      [&](int column, int row, Vec value) HWY_ATTR { write(row, column, value); });
}

constexpr int64_t kOutside = -1;

/// The offsets of the first channel of a tile's `kCells` by `kCells` pixels, row after row.
template <int kCells>
using TileOffsets = std::array<int64_t, size_t{kCells} * kCells>;

template <int kCells>
HWY_INLINE TileOffsets<kCells> locate(const TileBlock& block, int64_t tile) {
  const ImageLayout& layout = block.layout;
  const int64_t strip = tile / block.tiles_across;
  const int64_t top = block.top + strip % block.tiles_down * kTile;
  const int64_t left = block.left + tile % block.tiles_across * kTile;
  const int64_t first = layout.offset(strip / block.tiles_down, top, left) + block.channels.begin;
  const Interval rows{-top, layout.height - top};
  const Interval columns{-left, layout.width - left};
  TileOffsets<kCells> offsets;
  for (int row = 0; row < kCells; ++row) {
    const int64_t start = first + layout.offset(0, row, 0);
    const bool inside = rows.contains(row);
#pragma GCC unroll 6
    for (int column = 0; column < kCells; ++column) {
      offsets[row * kCells + column] =
          inside && columns.contains(column) ? start + column * layout.channels : kOutside;
    }
  }
  return offsets;
}

/// Copies the last, short vector of each pixel, so that only whole vectors are read.
HWY_NOINLINE void pad_pixels(std::span<const float*> pixels, int64_t channel, int64_t lanes,
                             float* padded) {
  for (const float*& pixel : pixels) {
    store(load(pixel + channel, lanes), padded);
    pixel = padded;
    padded += kLanes;
  }
}

template <typename Axis>
HWY_INLINE void transform_tiles(const TileBlock& block, const float* images,
                                const PointMatrices& to) {
  constexpr int kCells = Axis::kIn;
  HWY_ALIGN static constexpr float kZeros[winograd::kMaxChannels] = {};
  HWY_ALIGN float padded[kCells * kCells * kLanes];
  const int64_t channels = block.channels.size();
  const int64_t point_step = to.point_step;
  for (int64_t k = 0; k < block.tiles.size(); ++k) {
    const TileOffsets<kCells> offsets = locate<kCells>(block, block.tiles.begin + k);
    std::array<const float*, offsets.size()> pixels;
    for (size_t i = 0; i < pixels.size(); ++i) {
      pixels[i] = offsets[i] == kOutside ? kZeros : images + offsets[i];
    }
    for (int64_t channel = 0; channel < channels; channel += kLanes) {
      const bool whole = channel + kLanes <= channels;
      if (!whole) pad_pixels(pixels, channel, channels - channel, padded);
      const int64_t at = whole ? channel : 0;
      to_points<Axis>([&](int row, int column)
                          HWY_ATTR { return load(pixels[row * kCells + column] + at); },
                      to.from(k, channel).data, point_step);
    }
  }
}

}  // namespace

void winograd_source(const TileBlock& block, const float* source, const PointMatrices& to) {
  transform_tiles<SourceToPoints>(block, source, to);
}

void winograd_target(const TileBlock& block, const float* target, const PointMatrices& to) {
  transform_tiles<TargetToPoints>(block, target, to);
}

void winograd_filters(const TapMatrices& taps, const float* packed, const PointMatrices& to) {
  const int64_t tap_step = taps.tap_step;
  for (int64_t k = 0; k < taps.rows; ++k) {
    for (int64_t filter = 0; filter < taps.columns; filter += kLanes) {
      const float* from = packed + k * taps.row_step + filter;
      to_points<FilterToPoints>([&](int row, int column)
                                    HWY_ATTR { return load(from + (row * 3 + column) * tap_step); },
                                to.from(k, filter).data, to.point_step);
    }
  }
}

HWY_FLATTEN void winograd_restore_target(const PointMatrices& from, const TileBlock& block,
                                         float* target, const Epilogue& epilogue) {
  for (int64_t k = 0; k < block.tiles.size(); ++k) {
    const TileOffsets<kTile> offsets = locate<kTile>(block, block.tiles.begin + k);
    for_vectors(block.channels.size(), [&](int64_t channel, int64_t lanes) HWY_ATTR {
      Vec sums[kTile * kTile];
      from_points<PointsToTarget>(from.from(k, channel).data, from.point_step,
                                  [&](int row, int column, Vec sum)
                                      HWY_ATTR { sums[row * kTile + column] = sum; });
      const ChannelEpilogue finisher(epilogue, block.channels.begin + channel, lanes);
      for (size_t i = 0; i < offsets.size(); ++i) {
        if (offsets[i] != kOutside) finisher.finish(sums[i], target, offsets[i] + channel);
      }
    });
  }
}

HWY_FLATTEN void winograd_restore_filters(const PointMatrices& from, const TapMatrices& taps,
                                          float* filters, bool accumulate) {
  const int64_t tap_step = taps.tap_step;
  for (int64_t k = 0; k < taps.rows; ++k) {
    for_vectors(taps.columns, [&](int64_t filter, int64_t lanes) HWY_ATTR {
      float* const first = filters + k * taps.row_step + filter;
      from_points<PointsToFilter>(from.from(k, filter).data, from.point_step,
                                  [&](int row, int column, Vec sum) HWY_ATTR {
                                    float* to = first + (row * 3 + column) * tap_step;
                                    store(accumulate ? sum + load(to, lanes) : sum, to, lanes);
                                  });
    });
  }
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(winograd_source);
HWY_EXPORT(winograd_target);
HWY_EXPORT(winograd_filters);
HWY_EXPORT(winograd_restore_target);
HWY_EXPORT(winograd_restore_filters);

void winograd::transform_source(const TileBlock& block, const float* source,
                                const PointMatrices& to) {
  HWY_DYNAMIC_DISPATCH(winograd_source)(block, source, to);
}

void winograd::transform_target(const TileBlock& block, const float* target,
                                const PointMatrices& to) {
  HWY_DYNAMIC_DISPATCH(winograd_target)(block, target, to);
}

void winograd::transform_filters(const TapMatrices& taps, const float* packed,
                                 const PointMatrices& to) {
  HWY_DYNAMIC_DISPATCH(winograd_filters)(taps, packed, to);
}

void winograd::restore_target(const PointMatrices& from, const TileBlock& block, float* target,
                              const Epilogue& epilogue) {
  HWY_DYNAMIC_DISPATCH(winograd_restore_target)(from, block, target, epilogue);
}

void winograd::restore_filters(const PointMatrices& from, const TapMatrices& taps, float* filters,
                               bool accumulate) {
  HWY_DYNAMIC_DISPATCH(winograd_restore_filters)(from, taps, filters, accumulate);
}

}  // namespace nntrainer::kernels
#endif
