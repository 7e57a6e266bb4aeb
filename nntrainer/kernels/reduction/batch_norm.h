#pragma once

#include <algorithm>
#include <cstdint>

#include "base/shape.h"
#include "kernels/operands/clamp.h"

namespace nntrainer::kernels {

// Batch normalisation of a row-major [rows, channels] matrix, in pieces that each work on a run of
// rows on the calling thread. So another kernel can call them on rows that it has in its cache.

/// y = clamp((x - mean) * scale + bias), with vectors by channel. The mean is not folded into the
/// bias, which would lose the digits of data whose mean is large.
struct Normalization {
  int64_t channels;
  const float* mean;
  const float* scale;
  const float* bias;
  Clamp clamp;
};

/// `residual`, if given, is added before the clamp. y may be x or the residual.
void normalize(const Normalization& norm, int64_t rows, const float* x, const float* residual,
               float* y);

/// One block's share of the moments: its rows, and by channel a first guess at the mean and the
/// sums of the differences from it and of their squares. It starts as zeros.
constexpr int64_t moment_floats(int64_t channels) { return round_up(3 * channels + 1, 16); }
void add_moments(int64_t channels, int64_t rows, const float* x, float* share);
/// Of `blocks` consecutive shares. The variance is the biased one.
void merge_moments(int64_t channels, int64_t blocks, const float* shares, float* mean,
                   float* variance);

// Below, g is dy where the clamp let the value through, and 0 elsewhere.

/// One block's share of the gradients of the scale and the bias. It starts as zeros.
constexpr int64_t gradient_floats(int64_t channels) { return round_up(2 * channels, 16); }
/// After a residual, x does not tell what was clamped: then pass `y`, and `g`, which may be dy.
void add_gradients(const Normalization& norm, int64_t rows, const float* x, const float* dy,
                   float* share, const float* y = nullptr, float* g = nullptr);
/// Adds up `blocks` runs of `width` floats that lie `stride` apart, in order.
void sum_shares(int64_t width, int64_t blocks, int64_t stride, const float* shares, float* total);
inline void merge_gradients(int64_t channels, int64_t blocks, const float* shares, float* dscale,
                            float* dbias) {
  sum_shares(channels, blocks, gradient_floats(channels), shares, dscale);
  sum_shares(channels, blocks, gradient_floats(channels), shares + channels, dbias);
}

/// What x's gradient owes to x's part in the batch's mean and variance, by channel.
struct Correction {
  const float* offset;
  const float* slope;
};

/// dx = scale * (g - offset - (x - mean) * slope). It may be dy or x.
void normalize_gradient(const Normalization& norm, const Correction& correction, int64_t rows,
                        const float* x, const float* dy, float* dx);

/// Rows cut into tasks by their shape alone: large enough to outweigh a share, and few enough that
/// the shares add up accurately in one level.
struct RowBlocks {
  int64_t rows, channels;

  int64_t block_rows() const {
    return round_up(
        std::max({int64_t{32}, 16384 / std::max<int64_t>(1, channels), ceil_div(rows, 128)}), 4);
  }
  int64_t count() const { return ceil_div(rows, block_rows()); }
};

}  // namespace nntrainer::kernels
