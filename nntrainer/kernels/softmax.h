#pragma once

#include <cstdint>

namespace nntrainer::kernels {

// Each works on one row of `width` floats, and may write over its input. NaN is passed on.

void softmax(const float* x, float* y, int64_t width);
void log_softmax(const float* x, float* y, int64_t width);

}  // namespace nntrainer::kernels
