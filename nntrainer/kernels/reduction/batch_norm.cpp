#include "kernels/reduction/batch_norm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduction/batch_norm.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {
namespace {

/// One vector's channels in `kRows` consecutive rows.
template <int kRows>
struct Strip {
  int64_t first, stride, channel, lanes;

  HWY_INLINE Vec get(const float* by_channel) const { return load(by_channel + channel, lanes); }
  HWY_INLINE void add(Vec v, float* by_channel) const {
    store(get(by_channel) + v, by_channel + channel, lanes);
  }
  template <typename Body>
  HWY_INLINE void for_rows(const Body& body) const {
#pragma GCC unroll 4
    for (int row = 0; row < kRows; ++row) body(first + row * stride);
  }
};

template <int kRows, typename Body>
HWY_INLINE void sweep(int64_t row, int64_t channels, const Body& body) {
  for_vectors(channels, [&](int64_t channel, int64_t lanes) HWY_ATTR {
    body(Strip<kRows>{row * channels + channel, channels, channel, lanes});
  });
}

/// A few rows at a time share the loads of the channels' vectors, yet memory is read in order.
template <typename Body>
HWY_INLINE void for_strips(int64_t rows, int64_t channels, const Body& body) {
  int64_t row = 0;
  for (; row + 4 <= rows; row += 4) sweep<4>(row, channels, body);
  for (; row < rows; ++row) sweep<1>(row, channels, body);
}

// An activation gives its result, passes a gradient back, and walks rows in the way that suits it.

class Clamped {
 public:
  HWY_INLINE explicit Clamped(const Clamp& clamp)
      : low_(splat(clamp.low)), high_(splat(clamp.high)) {}

  HWY_INLINE Vec apply(Vec x) const { return at_most(at_least(x, low_), high_); }
  /// It may be given its result in place of x.
  HWY_INLINE Vec pass(Vec dy, Vec x) const {
    return hn::IfThenZeroElse(hn::Or(x <= low_, x >= high_), dy);
  }

  template <typename Body>
  static HWY_INLINE void walk(int64_t rows, int64_t channels, const Body& body) {
    for_strips(rows, channels, body);
  }

 private:
  Vec low_, high_;
};

struct Swish {
  static HWY_INLINE Vec apply(Vec x) { return x * sigmoid(x); }

  static HWY_INLINE Vec pass(Vec dy, Vec x) {
    const Vec gate = sigmoid(x);
    return dy * hn::MulAdd(x * gate, splat(1) - gate, gate);
  }

  /// The arithmetic outweighs the loop, so one copy of it serves.
  template <typename Body>
  static HWY_INLINE void walk(int64_t rows, int64_t channels, const Body& body) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t c = 0; c < channels; c += kLanes)
        body(Strip<1>{row * channels + c, channels, c, channels - c});
    }
  }
};

/// The mean of the first few rows. Differences from it are of the order of the deviation, however
/// large the mean is, so their squares can be summed in one pass.
HWY_FLATTEN void guess_mean(int64_t channels, int64_t rows, const float* x, float* guess) {
  rows = std::min<int64_t>(rows, 8);
  for_vectors(channels, [&](int64_t c, int64_t lanes) HWY_ATTR {
    const Vec first = load(x + c, lanes);
    Vec sum = splat(0);
    for (int64_t row = 1; row < rows; ++row) sum += load(x + row * channels + c, lanes) - first;
    store(first + sum / splat(static_cast<float>(rows)), guess + c, lanes);
  });
}

template <bool kResidual>
HWY_INLINE void normalize_rows(const auto& activation, const Normalization& norm, int64_t rows,
                               const float* x, const float* residual, float* y) {
  activation.walk(rows, norm.channels, [&](auto strip) HWY_ATTR {
    const Vec mean = strip.get(norm.mean);
    const Vec scale = strip.get(norm.scale);
    const Vec bias = strip.get(norm.bias);
    strip.for_rows([&](int64_t i) HWY_ATTR {
      Vec value = hn::MulAdd(load(x + i, strip.lanes) - mean, scale, bias);
      if (kResidual) value += load(residual + i, strip.lanes);
      store(activation.apply(value), y + i, strip.lanes);
    });
  });
}

template <bool kReadsY>
HWY_INLINE void sum_rows(const auto& activation, const Normalization& norm, int64_t rows,
                         const float* x, const float* dy, float* share, const float* y, float* g) {
  activation.walk(rows, norm.channels, [&](auto strip) HWY_ATTR {
    const int64_t lanes = strip.lanes;
    const Vec mean = strip.get(norm.mean);
    const Vec scale = strip.get(norm.scale);
    const Vec bias = strip.get(norm.bias);
    Vec dscale = splat(0);
    Vec dbias = splat(0);
    strip.for_rows([&](int64_t i) HWY_ATTR {
      const Vec centred = load(x + i, lanes) - mean;
      const Vec value = kReadsY ? load(y + i, lanes) : hn::MulAdd(centred, scale, bias);
      const Vec passed = activation.pass(load(dy + i, lanes), value);
      if (kReadsY) store(passed, g + i, lanes);
      dscale = hn::MulAdd(passed, centred, dscale);
      dbias += passed;
    });
    strip.add(dscale, share);
    strip.add(dbias, share + norm.channels);
  });
}

}  // namespace

HWY_FLATTEN void normalize(Normalization norm, int64_t rows, const float* x, const float* residual,
                           float* y) {
  if (norm.clamp.is_swish) return normalize_rows<false>(Swish(), norm, rows, x, residual, y);
  if (residual != nullptr)
    return normalize_rows<true>(Clamped(norm.clamp), norm, rows, x, residual, y);
  normalize_rows<false>(Clamped(norm.clamp), norm, rows, x, residual, y);
}

HWY_FLATTEN void add_moments(int64_t channels, int64_t rows, const float* x, float* share) {
  float& count = share[3 * channels];
  if (count == 0) guess_mean(channels, rows, x, share);
  count += static_cast<float>(rows);
  for_strips(rows, channels, [&](auto strip) HWY_ATTR {
    const Vec guess = strip.get(share);
    Vec sum = splat(0);
    Vec squares = splat(0);
    strip.for_rows([&](int64_t i) HWY_ATTR {
      const Vec difference = load(x + i, strip.lanes) - guess;
      sum += difference;
      squares = hn::MulAdd(difference, difference, squares);
    });
    strip.add(sum, share + channels);
    strip.add(squares, share + 2 * channels);
  });
}

/// The variance is that within the blocks plus that between them. Means are taken relative to the
/// first block's guess until the end.
HWY_FLATTEN void merge_moments(int64_t channels, int64_t blocks, const float* shares, float* mean,
                               float* variance) {
  const int64_t stride = moment_floats(channels);
  const float* end = shares + blocks * stride;
  for_vectors(channels, [&](int64_t c, int64_t lanes) HWY_ATTR {
    const Vec origin = blocks > 0 ? load(shares + c, lanes) : splat(0);
    Vec rows = splat(0);
    Vec total = splat(0);
    for (const float* share = shares; share < end; share += stride) {
      const Vec count = splat(share[3 * channels]);
      rows += count;
      total +=
          hn::MulAdd(count, load(share + c, lanes) - origin, load(share + channels + c, lanes));
    }
    const Vec centre = total / rows;
    Vec squares = splat(0);
    for (const float* share = shares; share < end; share += stride) {
      const Vec count = splat(share[3 * channels]);
      const Vec sum = load(share + channels + c, lanes);
      const Vec shift = sum / count;
      const Vec within = hn::NegMulAdd(sum, shift, load(share + 2 * channels + c, lanes));
      const Vec distance = load(share + c, lanes) - origin + shift - centre;
      squares += hn::MulAdd(count * distance, distance, relu(within));
    }
    store(origin + centre, mean + c, lanes);
    store(squares / rows, variance + c, lanes);
  });
}

HWY_FLATTEN void add_gradients(Normalization norm, int64_t rows, const float* x, const float* dy,
                               float* share, const float* y, float* g) {
  if (norm.clamp.is_swish) return sum_rows<false>(Swish(), norm, rows, x, dy, share, y, g);
  if (y != nullptr) return sum_rows<true>(Clamped(norm.clamp), norm, rows, x, dy, share, y, g);
  sum_rows<false>(Clamped(norm.clamp), norm, rows, x, dy, share, y, g);
}

HWY_FLATTEN void sum_shares(int64_t width, int64_t blocks, int64_t stride, const float* shares,
                            float* total) {
  std::fill_n(total, width, 0.0F);
  for (int64_t block = 0; block < blocks; ++block, shares += stride) {
    for_vectors(width, [&](int64_t i, int64_t lanes) HWY_ATTR {
      store(load(total + i, lanes) + load(shares + i, lanes), total + i, lanes);
    });
  }
}

HWY_INLINE void differentiate_rows(const auto& activation, const Normalization& norm,
                                   const Correction& correction, int64_t rows, const float* x,
                                   const float* dy, float* dx) {
  activation.walk(rows, norm.channels, [&](auto strip) HWY_ATTR {
    const Vec mean = strip.get(norm.mean);
    const Vec scale = strip.get(norm.scale);
    const Vec bias = strip.get(norm.bias);
    const Vec offset = strip.get(correction.offset);
    const Vec slope = strip.get(correction.slope);
    strip.for_rows([&](int64_t i) HWY_ATTR {
      const Vec centred = load(x + i, strip.lanes) - mean;
      const Vec passed =
          activation.pass(load(dy + i, strip.lanes), hn::MulAdd(centred, scale, bias));
      store(scale * hn::NegMulAdd(centred, slope, passed - offset), dx + i, strip.lanes);
    });
  });
}

HWY_FLATTEN void normalize_gradient(Normalization norm, Correction correction, int64_t rows,
                                    const float* x, const float* dy, float* dx) {
  if (norm.clamp.is_swish) return differentiate_rows(Swish(), norm, correction, rows, x, dy, dx);
  differentiate_rows(Clamped(norm.clamp), norm, correction, rows, x, dy, dx);
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(normalize);
HWY_EXPORT(add_moments);
HWY_EXPORT(merge_moments);
HWY_EXPORT(add_gradients);
HWY_EXPORT(sum_shares);
HWY_EXPORT(normalize_gradient);

void normalize(const Normalization& norm, int64_t rows, const float* x, const float* residual,
               float* y) {
  HWY_DYNAMIC_DISPATCH(normalize)(norm, rows, x, residual, y);
}

void add_moments(int64_t channels, int64_t rows, const float* x, float* share) {
  HWY_DYNAMIC_DISPATCH(add_moments)(channels, rows, x, share);
}

void merge_moments(int64_t channels, int64_t blocks, const float* shares, float* mean,
                   float* variance) {
  HWY_DYNAMIC_DISPATCH(merge_moments)(channels, blocks, shares, mean, variance);
}

void add_gradients(const Normalization& norm, int64_t rows, const float* x, const float* dy,
                   float* share, const float* y, float* g) {
  HWY_DYNAMIC_DISPATCH(add_gradients)(norm, rows, x, dy, share, y, g);
}

void sum_shares(int64_t width, int64_t blocks, int64_t stride, const float* shares, float* total) {
  HWY_DYNAMIC_DISPATCH(sum_shares)(width, blocks, stride, shares, total);
}

void normalize_gradient(const Normalization& norm, const Correction& correction, int64_t rows,
                        const float* x, const float* dy, float* dx) {
  HWY_DYNAMIC_DISPATCH(normalize_gradient)(norm, correction, rows, x, dy, dx);
}

}  // namespace nntrainer::kernels
#endif
