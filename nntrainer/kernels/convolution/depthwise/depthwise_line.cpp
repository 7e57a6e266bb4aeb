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

/// Fetches a range of memory in about equal steps.
class Prefetcher {
 public:
  HWY_INLINE Prefetcher(std::span<const float> range, int64_t steps)
      : at_(range.data()),
        end_(at_ + range.size()),
        lines_(range.empty() ? 0 : ceil_div(std::ssize(range), steps * kLineFloats)) {}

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

HWY_INLINE bool has_cell(const DepthwiseLine& line, int64_t cell) {
  return static_cast<uint64_t>(cell) < static_cast<uint64_t>(line.cells);
}

/// Moves a window of `kSize` by `kSize` along the line, for one vector of channels at a time. Its
/// weights stay in registers, and each source cell is loaded once. A smaller window is filled up
/// with zeros. Only with `kIsTail` are there fewer lanes than a vector has.
template <int kSize, int kStride, bool kIsTail>
class Slider {
 public:
  HWY_INLINE explicit Slider(const DepthwiseLine& line)
      : line_(line), first_stream_(line.next[0], steps()), second_stream_(line.next[1], steps()) {
    for (int r = 0; r < kSize; ++r) rows_[r] = line.sources[r < line.rows ? r : 0];
  }

  /// A cell adds to the sums of all the pixels that are still open.
  HWY_INLINE void correlate(const float* weight, const Epilogue epilogue, float* pixels) {
    constexpr int kOpen = (kSize + kStride - 1) / kStride;
    const Vec low = splat(epilogue.low);
    const Vec high = splat(epilogue.high);
    for_channels([&](int64_t c, int64_t lanes) HWY_ATTR {
      Vec weights[kSize][kSize];
      for_taps([&](int r, int tap, bool exists, int64_t at) HWY_ATTR {
        weights[r][tap] = exists ? load(weight + at + c, lanes) : splat(0);
      });
      const Vec scale = epilogue.scale != nullptr ? load(epilogue.scale + c, lanes) : splat(1);
      const Vec bias = epilogue.bias != nullptr ? load(epilogue.bias + c, lanes) : splat(0);
      Vec sums[kOpen];
#pragma GCC unroll 5
      for (Vec& sum : sums) sum = splat(0);
      int64_t cell = line_.first_cell + kSize - kOpen * kStride;
      for (int64_t pixel = 1 - kOpen; pixel < line_.pixels; ++pixel) {
        fetch();
#pragma GCC unroll 2
        for (int j = 0; j < kStride; ++j, ++cell) {
          for_column(cell, c, lanes, [&](int r, Vec value) HWY_ATTR {
#pragma GCC unroll 5
            for (int i = 0; i < kOpen; ++i) {
              if (const int tap = kSize - (i + 1) * kStride + j; tap >= 0)
                sums[i] = hn::MulAdd(weights[r][tap], value, sums[i]);
            }
          });
        }
        if (HWY_LIKELY(pixel >= 0))
          store(at_most(at_least(hn::MulAdd(sums[0], scale, bias), low), high),
                pixels + pixel * line_.pixel_step + c, lanes);
#pragma GCC unroll 5
        for (int i = 0; i < kOpen; ++i) sums[i] = i + 1 < kOpen ? sums[i + 1] : splat(0);
      }
    });
  }

  HWY_INLINE void accumulate(const float* pixels, float* weight) {
    for_channels([&](int64_t c, int64_t lanes) HWY_ATTR {
      Vec sums[kSize][kSize];
      for_taps([&](int r, int tap, bool, int64_t) HWY_ATTR { sums[r][tap] = splat(0); });
      Vec factors[kSize];  // the pixels that read a cell, by their tap
#pragma GCC unroll 5
      for (Vec& factor : factors) factor = splat(0);
      for (int64_t pixel = 0; pixel < line_.pixels + line_.taps - 1; ++pixel) {
        fetch();
#pragma GCC unroll 5
        for (int tap = kSize - 1; tap > 0; --tap) factors[tap] = factors[tap - 1];
        factors[0] =
            pixel < line_.pixels ? load(pixels + pixel * line_.pixel_step + c, lanes) : splat(0);
        for_column(line_.first_cell + pixel, c, lanes, [&](int r, Vec value) HWY_ATTR {
#pragma GCC unroll 5
          for (int tap = 0; tap < kSize; ++tap)
            sums[r][tap] = hn::MulAdd(factors[tap], value, sums[r][tap]);
        });
      }
      for_taps([&](int r, int tap, bool exists, int64_t at) HWY_ATTR {
        if (exists) store(load(weight + at + c, lanes) + sums[r][tap], weight + at + c, lanes);
      });
    });
  }

 private:
  int64_t steps() const { return line_.pixels * std::max<int64_t>(1, line_.channels / kLanes); }

  HWY_INLINE void fetch() {
    if constexpr (kIsTail) return;
    first_stream_.step();
    second_stream_.step();
  }

  HWY_INLINE void for_channels(const auto& body) const {
    const int64_t whole = line_.channels / kLanes * kLanes;
    if constexpr (kIsTail) return body(whole, line_.channels % kLanes);
    for (int64_t c = 0; c < whole; c += kLanes) body(c, kLanes);
  }

  /// Calls `body(row, tap, whether the window has it, offset in the weight)`.
  HWY_INLINE void for_taps(const auto& body) const {
#pragma GCC unroll 5
    for (int r = 0; r < kSize; ++r) {
#pragma GCC unroll 5
      for (int tap = 0; tap < kSize; ++tap)
        body(r, tap, r < line_.rows && tap < line_.taps,
             r * line_.weight_row_step + tap * line_.weight_tap_step);
    }
  }

  HWY_INLINE void for_column(int64_t cell, int64_t c, int64_t lanes, const auto& body) const {
    if (HWY_UNLIKELY(!has_cell(line_, cell))) return;
#pragma GCC unroll 5
    for (int r = 0; r < kSize; ++r) {
      Vec value = load(rows_[r] + cell * line_.channels + c, lanes);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
      asm("" : "+v"(value.raw));  // or g++ loads it again for each use
#endif
      body(r, value);
    }
  }

  const DepthwiseLine line_;  // a copy, which no store can alias
  Prefetcher first_stream_, second_stream_;
  const float* rows_[kSize];
};

// Any other window takes a tile of pixels at a time, for the channels from `first` on.
constexpr int kTile = 4;

/// Calls `body(offset in the weight, the tile's source cells)` for each tap.
HWY_INLINE void for_links(const DepthwiseLine& line, int64_t pixel, int64_t c, int64_t lanes,
                          const auto& body) {
  for (int64_t row = 0; row < line.rows; ++row) {
    for (int64_t tap = 0; tap < line.taps; ++tap) {
      Vec cells[kTile];
#pragma GCC unroll 4
      for (int p = 0; p < kTile; ++p) {
        const int64_t cell = line.first_cell + (pixel + p) * line.stride + tap * line.dilation;
        cells[p] = has_cell(line, cell) ? load(line.sources[row] + cell * line.channels + c, lanes)
                                        : splat(0);
      }
      body(row * line.weight_row_step + tap * line.weight_tap_step + c, cells);
    }
  }
}

HWY_NOINLINE HWY_FLATTEN void correlate_any(DepthwiseLine line, int64_t first, const float* weight,
                                            Epilogue epilogue, float* pixels) {
  for (int64_t pixel = 0; pixel < line.pixels; pixel += kTile) {
    for (int64_t c = first; c < line.channels; c += kLanes) {
      const int64_t lanes = line.channels - c;
      Vec sums[kTile] = {splat(0), splat(0), splat(0), splat(0)};
      for_links(line, pixel, c, lanes, [&](int64_t at, const Vec* cells) HWY_ATTR {
        const Vec factor = load(weight + at, lanes);
#pragma GCC unroll 4
        for (int p = 0; p < kTile; ++p) sums[p] = hn::MulAdd(factor, cells[p], sums[p]);
      });
      const ChannelEpilogue channel(epilogue, c, lanes);
#pragma GCC unroll 4
      for (int p = 0; p < kTile; ++p) {
        if (pixel + p < line.pixels)
          channel.finish(sums[p], pixels, (pixel + p) * line.pixel_step + c);
      }
    }
  }
}

HWY_NOINLINE HWY_FLATTEN void accumulate_any(DepthwiseLine line, int64_t first, const float* pixels,
                                             float* weight) {
  for (int64_t pixel = 0; pixel < line.pixels; pixel += kTile) {
    for (int64_t c = first; c < line.channels; c += kLanes) {
      const int64_t lanes = line.channels - c;
      Vec factors[kTile];
#pragma GCC unroll 4
      for (int p = 0; p < kTile; ++p)
        factors[p] = pixel + p < line.pixels
                         ? load(pixels + (pixel + p) * line.pixel_step + c, lanes)
                         : splat(0);
      for_links(line, pixel, c, lanes, [&](int64_t at, const Vec* cells) HWY_ATTR {
        Vec sum = load(weight + at, lanes);
#pragma GCC unroll 4
        for (int p = 0; p < kTile; ++p) sum = hn::MulAdd(factors[p], cells[p], sum);
        store(sum, weight + at, lanes);
      });
    }
  }
}

template <typename Form>
HWY_NOINLINE HWY_FLATTEN void correlate(const DepthwiseLine& line, const float* weight,
                                        const Epilogue& epilogue, float* pixels) {
  Form(line).correlate(weight, epilogue, pixels);
}

template <typename Form>
HWY_NOINLINE HWY_FLATTEN void accumulate(const DepthwiseLine& line, const float* pixels,
                                         float* weight) {
  Form(line).accumulate(pixels, weight);
}

/// Calls `body` with the types of the sliders that suit. Gives the channels that those cover.
template <int kMostStride>
HWY_INLINE int64_t slide(const DepthwiseLine& line, const auto& body) {
  const int64_t whole = line.channels / kLanes * kLanes;
  const auto with = [&]<int kSize, int kStride>() {
    if (whole > 0) body(std::type_identity<Slider<kSize, kStride, false>>());
    // Without masks, partial vectors take much code.
    if constexpr (HWY_MEM_OPS_MIGHT_FAULT == 0) {
      if (whole < line.channels) body(std::type_identity<Slider<kSize, kStride, true>>());
    }
    return HWY_MEM_OPS_MIGHT_FAULT == 0 ? line.channels : whole;
  };
  const int64_t size = std::max(line.rows, line.taps);
  if (line.dilation > 1 || line.stride > kMostStride || size > 5 ||
      2 * std::min(line.rows, line.taps) < size || size == 0)
    return 0;
  if constexpr (kMostStride > 1) {
    if (line.stride == 2)
      return size <= 3 ? with.template operator()<3, 2>() : with.template operator()<5, 2>();
  }
  if (size <= 2) return with.template operator()<2, 1>();
  return size == 3 ? with.template operator()<3, 1>() : with.template operator()<5, 1>();
}

}  // namespace

void depthwise_line(const DepthwiseLine& line, const float* weight, const Epilogue& epilogue,
                    float* pixels) {
  const auto by = [&](auto form) HWY_ATTR {
    correlate<typename decltype(form)::type>(line, weight, epilogue, pixels);
  };
  const int64_t done = epilogue.addend == nullptr ? slide<2>(line, by) : 0;
  if (done < line.channels) correlate_any(line, done, weight, epilogue, pixels);
}

void depthwise_line_weights(const DepthwiseLine& line, const float* pixels, float* weight) {
  const int64_t done = slide<1>(line, [&](auto form) HWY_ATTR {
    accumulate<typename decltype(form)::type>(line, pixels, weight);
  });
  if (done < line.channels) accumulate_any(line, done, pixels, weight);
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
