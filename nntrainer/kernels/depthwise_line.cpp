#include "kernels/depthwise_line.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise_line.cpp"
#include <hwy/foreach_target.h>

#include "kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {
namespace {

constexpr int kTile = kLineTile;
static_assert(kLanes <= kLineSlack);

/// Calls `body(tap, cells)` for the taps of one row, where `cells[p * kStride]` is pixel p's
/// source. With `kTaps` known and no dilation, neighbouring pixels share their loads. 0 is for any
/// line.
template <int kTaps, int kStride, typename Body>
HWY_INLINE void for_taps(const DepthwiseLine& line, const float* source, const Body& body) {
  if constexpr (kTaps == 0) {
    for (int64_t tap = 0; tap < line.taps; ++tap, source += line.dilation * line.channels) {
      Vec cells[kTile];
#pragma GCC unroll 8
      for (int p = 0; p < kTile; ++p) cells[p] = load(source + p * line.stride * line.channels);
      body(tap, cells);
    }
  } else {
    constexpr int kCells = (kTile - 1) * kStride + kTaps;
    Vec cells[kCells];
#pragma GCC unroll 32
    for (int cell = 0; cell < kCells; ++cell) cells[cell] = load(source + cell * line.channels);
#pragma GCC unroll 8
    for (int tap = 0; tap < kTaps; ++tap) body(tap, cells + tap);
  }
}

/// Calls `body(offset of the pixels, offset of their sources, pixels left, channel, lanes)`.
/// Channels are the inner loop, so that memory is read and written nearly in order.
template <typename Body>
HWY_INLINE void for_tiles(const DepthwiseLine& line, const Body& body) {
  for (int64_t first = 0; first < line.pixels; first += kTile) {
    for_vectors(line.channels, [&](int64_t c, int64_t lanes) HWY_ATTR {
      body(first * line.pixel_step + c, first * line.stride * line.channels + c,
           line.pixels - first, c, lanes);
    });
  }
}

template <int kTaps, int kStride>
HWY_NOINLINE HWY_FLATTEN void correlate(DepthwiseLine line, const float* weight, Epilogue epilogue,
                                        float* pixels) {
  for_tiles(line, [&](int64_t at, int64_t from, int64_t left, int64_t c, int64_t lanes) HWY_ATTR {
    Vec sums[kTile];
#pragma GCC unroll 8
    for (Vec& sum : sums) sum = splat(0);
    for (int64_t row = 0; row < line.rows; ++row) {
      const float* weights = weight + row * line.weight_row_step + c;
      for_taps<kTaps, kStride>(
          line, line.sources[row] + from, [&](int64_t tap, const Vec* cells) HWY_ATTR {
            const Vec factor = load(weights + tap * line.weight_tap_step, lanes);
#pragma GCC unroll 8
            for (int p = 0; p < kTile; ++p)
              sums[p] = hn::MulAdd(factor, cells[p * kStride], sums[p]);
          });
    }
    const ChannelEpilogue channel(epilogue, c, lanes);
#pragma GCC unroll 8
    for (int p = 0; p < kTile; ++p) {
      if (p < left) channel.finish(sums[p], pixels, at + p * line.pixel_step);
    }
  });
}

template <int kTaps>
HWY_NOINLINE HWY_FLATTEN void accumulate(DepthwiseLine line, const float* pixels, float* weight) {
  for_tiles(line, [&](int64_t at, int64_t from, int64_t left, int64_t c, int64_t lanes) HWY_ATTR {
    Vec factors[kTile];
#pragma GCC unroll 8
    for (int p = 0; p < kTile; ++p) {
      factors[p] = p < left ? load(pixels + at + p * line.pixel_step, lanes) : splat(0);
    }
    for (int64_t row = 0; row < line.rows; ++row) {
      float* weights = weight + row * line.weight_row_step + c;
      for_taps<kTaps, 1>(line, line.sources[row] + from,
                         [&](int64_t tap, const Vec* cells) HWY_ATTR {
                           float* to = weights + tap * line.weight_tap_step;
                           Vec sum = load(to, lanes);
#pragma GCC unroll 8
                           for (int p = 0; p < kTile; ++p)
                             sum = hn::MulAdd(factors[p], cells[p], sum);
                           store_short(sum, to, lanes);
                         });
    }
  });
}

}  // namespace

void depthwise_line(const DepthwiseLine& line, const float* weight, const Epilogue& epilogue,
                    float* pixels) {
  auto* kernel = correlate<0, 1>;
  if (line.dilation == 1 && line.stride <= 2) {
    if (line.taps == 3) kernel = line.stride == 1 ? correlate<3, 1> : correlate<3, 2>;
    if (line.taps == 5) kernel = line.stride == 1 ? correlate<5, 1> : correlate<5, 2>;
  }
  kernel(line, weight, epilogue, pixels);
}

void depthwise_line_weights(const DepthwiseLine& line, const float* pixels, float* weight) {
  auto* kernel = accumulate<0>;
  if (line.dilation == 1 && line.taps == 3) kernel = accumulate<3>;
  if (line.dilation == 1 && line.taps == 5) kernel = accumulate<5>;
  kernel(line, pixels, weight);
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(depthwise_line);
HWY_EXPORT(depthwise_line_weights);

void depthwise_line(const DepthwiseLine& line, const float* weight, const Epilogue& epilogue,
                    float* pixels) {
  HWY_DYNAMIC_DISPATCH(depthwise_line)(line, weight, epilogue, pixels);
}

void depthwise_line_weights(const DepthwiseLine& line, const float* pixels, float* weight) {
  HWY_DYNAMIC_DISPATCH(depthwise_line_weights)(line, pixels, weight);
}

}  // namespace nntrainer::kernels
#endif
