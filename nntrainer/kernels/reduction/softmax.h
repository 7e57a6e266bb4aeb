#pragma once

#include <cstdint>

namespace nntrainer::kernels {

/// A sum of exponentials: `scaled` times e to the `largest`.
struct SoftmaxTotal {
  float largest, scaled;
};

// Each works on one row of `width` floats, and may write over its inputs. NaN is passed on.

/// The softmax of scale * x + shift, where `shift` is a row or null. Gives what it has divided by.
SoftmaxTotal softmax(const float* x, float* y, int64_t width, float scale = 1,
                     const float* shift = nullptr);
void log_softmax(const float* x, float* y, int64_t width);

/// The gradient for x, given the `y` that `softmax` made with this `scale`.
void softmax_gradient(const float* y, const float* dy, float* dx, int64_t width, float scale = 1);

}  // namespace nntrainer::kernels
