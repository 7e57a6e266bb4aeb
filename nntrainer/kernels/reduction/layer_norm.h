#pragma once

#include <cstdint>

#include "kernels/operands/workspace.h"

namespace nntrainer::kernels {

/// y = scale * (x - mean) / sqrt(variance + epsilon) + shift, for each row of a matrix.
/// Unless `centered`, the mean is taken to be 0, which makes it an RMS norm.
struct LayerNorm {
  int64_t rows, width;
  float epsilon;
  bool centered;
};

/// `shift` may be null, and `y` may be `x`.
void layer_norm(const LayerNorm& norm, const float* x, const float* scale, const float* shift,
                float* y, ThreadPool& pool);

struct LayerNormGradients {
  float* x;  // may be the forward pass's x, or dy
  float* scale;
  float* shift;
};

ScratchSize layer_norm_gradient_scratch(const LayerNorm& norm);
/// Works the statistics out again, which costs less than reading `x` from memory does.
void layer_norm_gradient(const LayerNorm& norm, const float* x, const float* scale, const float* dy,
                         const LayerNormGradients& gradients, const Workspace& workspace);

}  // namespace nntrainer::kernels
