#pragma once

#include <cstdint>

namespace nntrainer::kernels {

/// y = up * x * sigmoid(linear x + cubic x^3), which is a gated SiLU or tanh GELU.
struct Gate {
  float linear, cubic;
};

// Results may replace operands.
void gate(const Gate& form, const float* x, const float* up, float* y, int64_t count);
void gate_gradient(const Gate& form, const float* x, const float* up, const float* dy, float* dx,
                   float* dup, int64_t count);

}  // namespace nntrainer::kernels
