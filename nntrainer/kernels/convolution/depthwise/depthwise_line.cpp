#include "kernels/convolution/depthwise/depthwise_line.h"

#include <algorithm>
#include <type_traits>

#include "base/shape.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/depthwise/depthwise_line.cpp"
#include <hwy/foreach_target.h>

#include "kernels/convolution/common/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {
namespace {

static_assert(kLanes <= kLineSlack);

/// Fetches a range of memory in about equal steps.
class Prefetcher {
 public:
  HWY_INLINE Prefetcher(std::span<const float> range, int64_t steps)
      : at_(range.data()),
        end_(at_ + range.size()),
        lines_(ceil_div(std::ssize(range), steps * kLineFloats)) {}

  HWY_INLINE void step() {
    if (at_ >= end_) return;
    for (int64_t line = 0; line < lines_; ++line, at_ += kLineFloats) __builtin_prefetch(at_, 0, 2);
  }

 private:
  static constexpr int64_t kLineFloats = 16;
  const float* at_;
  const float* end_;
  int64_t lines_;
};

/// The unrolled form of a line: its tile, and if `kTaps` is not 0 its taps and stride, with no
/// dilation. Neighbouring pixels then share their loads.
template <int kTilePixels, int kTaps = 0, int kStride = 1>
struct Form {
  static constexpr int kTile = kTilePixels;

  /// For one row of a tile, calls `link(pixel, value, source cell)` for each pixel and tap. A tap's
  /// value is `open(tap)` at first, and goes to `close(tap, value)` at the end.
  template <typename Open, typename Link, typename Close>
  static HWY_INLINE void for_links(const DepthwiseLine& line, const float* source, const Open& open,
                                   const Link& link, const Close& close) {
    if constexpr (kTaps == 0) {
      for (int64_t tap = 0; tap < line.taps; ++tap, source += line.dilation * line.channels) {
        Vec value = open(tap);
#pragma GCC unroll 8
        for (int p = 0; p < kTile; ++p)
          link(p, value, load(source + p * line.stride * line.channels));
        close(tap, value);
      }
    } else {
      Vec values[kTaps];
#pragma GCC unroll 8
      for (int tap = 0; tap < kTaps; ++tap) values[tap] = open(tap);
#pragma GCC unroll 32
      for (int at = 0; at < (kTile - 1) * kStride + kTaps; ++at, source += line.channels) {
        const Vec cell = load(source);
#pragma GCC unroll 8
        for (int tap = 0; tap < kTaps; ++tap) {
          const int start = at - tap;
          if (start >= 0 && start % kStride == 0 && start / kStride < kTile) {
            link(start / kStride, values[tap], cell);
          }
        }
      }
#pragma GCC unroll 8
      for (int tap = 0; tap < kTaps; ++tap) close(tap, values[tap]);
    }
  }
};

/// The last channels, which fill no vector. Partial moves take much code, so they have one form.
struct TailForm : Form<4> {};

/// Calls `body(offset of the pixels, offset of their sources, pixels left, channel, lanes)`.
/// Channels are the inner loop, so that memory is read and written nearly in order.
template <typename F, typename Body>
HWY_INLINE void for_tiles(const DepthwiseLine& line, const Body& body) {
  const int64_t whole = line.channels / kLanes * kLanes;
  const int64_t steps = ceil_div(line.pixels, F::kTile) * std::max<int64_t>(1, whole / kLanes);
  Prefetcher first_stream(line.next[0], steps);
  Prefetcher second_stream(line.next[1], steps);
  for (int64_t first = 0; first < line.pixels; first += F::kTile) {
    const auto visit = [&](int64_t c, int64_t lanes) HWY_ATTR {
      body(first * line.pixel_step + c, first * line.stride * line.channels + c,
           line.pixels - first, c, lanes);
    };
    if constexpr (std::is_same_v<F, TailForm>) {
      visit(whole, line.channels - whole);
    } else {
      for (int64_t c = 0; c < whole; c += kLanes) {
        first_stream.step();
        second_stream.step();
        visit(c, kLanes);
      }
    }
  }
}

template <typename F>
HWY_NOINLINE HWY_FLATTEN void correlate(DepthwiseLine line, const float* weight, Epilogue epilogue,
                                        float* pixels) {
  const bool plain = epilogue.bias == nullptr && epilogue.scale == nullptr &&
                     epilogue.addend == nullptr && !epilogue.clamps();
  for_tiles<F>(line, [&](int64_t at, int64_t from, int64_t left, int64_t c,
                         int64_t lanes) HWY_ATTR {
    Vec sums[F::kTile];
#pragma GCC unroll 8
    for (Vec& sum : sums) sum = splat(0);
    for (int64_t row = 0; row < line.rows; ++row) {
      const float* weights = weight + row * line.weight_row_step + c;
      F::for_links(
          line, line.sources[row] + from,
          [&](int64_t tap) HWY_ATTR { return load(weights + tap * line.weight_tap_step, lanes); },
          [&](int p, Vec factor, Vec cell)
              HWY_ATTR { sums[p] = hn::MulAdd(factor, cell, sums[p]); },
          [](int64_t /*tap*/, Vec /*factor*/) HWY_ATTR {});
    }
    if (plain && lanes == kLanes && left >= F::kTile) {
#pragma GCC unroll 8
      for (int p = 0; p < F::kTile; ++p) store(sums[p], pixels + at + p * line.pixel_step);
      return;
    }
    const ChannelEpilogue channel(epilogue, c, lanes);
#pragma GCC unroll 8
    for (int p = 0; p < F::kTile; ++p) {
      if (p < left) channel.finish(sums[p], pixels, at + p * line.pixel_step);
    }
  });
}

template <typename F>
HWY_NOINLINE HWY_FLATTEN void accumulate(DepthwiseLine line, const float* pixels, float* weight) {
  for_tiles<F>(
      line, [&](int64_t at, int64_t from, int64_t left, int64_t c, int64_t lanes) HWY_ATTR {
        Vec factors[F::kTile];
#pragma GCC unroll 8
        for (int p = 0; p < F::kTile; ++p) {
          factors[p] = p < left ? load(pixels + at + p * line.pixel_step, lanes) : splat(0);
        }
        for (int64_t row = 0; row < line.rows; ++row) {
          float* sums = weight + row * line.weight_row_step + c;
          const int64_t step = line.weight_tap_step;
          F::for_links(
              line, line.sources[row] + from,
              [&](int64_t tap) HWY_ATTR { return load(sums + tap * step, lanes); },
              [&](int p, Vec& sum, Vec cell) HWY_ATTR { sum = hn::MulAdd(factors[p], cell, sum); },
              [&](int64_t tap, Vec sum) HWY_ATTR { store(sum, sums + tap * step, lanes); });
        }
      });
}

/// Calls `body(Form)` with the fastest form that fits, among those with strides up to `kMaxStride`.
template <int kMaxStride, typename Body>
HWY_INLINE void with_form(const DepthwiseLine& line, const Body& body) {
  const auto is = [&](int taps, int stride) {
    return line.dilation == 1 && line.taps == taps && line.stride == stride;
  };
  if (line_tile(line.pixels) == 4) return is(3, 1) ? body(Form<4, 3>()) : body(Form<4>());
  if (is(3, 1)) return body(Form<8, 3>());
  if (is(5, 1)) return body(Form<8, 5>());
  if constexpr (kMaxStride > 1) {
    if (is(3, 2)) return body(Form<8, 3, 2>());
    if (is(5, 2)) return body(Form<8, 5, 2>());
  }
  body(Form<8>());
}

}  // namespace

void depthwise_line(const DepthwiseLine& line, const float* weight, const Epilogue& epilogue,
                    float* pixels) {
  with_form<2>(
      line, [&](auto form) HWY_ATTR { correlate<decltype(form)>(line, weight, epilogue, pixels); });
  if (line.channels % kLanes != 0) correlate<TailForm>(line, weight, epilogue, pixels);
}

void depthwise_line_weights(const DepthwiseLine& line, const float* pixels, float* weight) {
  with_form<1>(line, [&](auto form) HWY_ATTR { accumulate<decltype(form)>(line, pixels, weight); });
  if (line.channels % kLanes != 0) accumulate<TailForm>(line, pixels, weight);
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
