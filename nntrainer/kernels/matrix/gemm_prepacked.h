#pragma once

#include "kernels/matrix/gemm.h"

namespace nntrainer::kernels {

// For a b that was packed ahead of time by `pack`. These read only the strides of `product.b`.

/// Whether `gemm` would spend a large share of this product on packing b.
bool prepacking_pays(const Gemm& product);

/// Gives the bits that `gemm` would, for a product with no more than a bias. It needs no scratch.
void gemm_prepacked(const Gemm& product, const float* packed, ThreadPool& pool);

}  // namespace nntrainer::kernels
