#pragma once

#include "kernels/int8/matrix.h"

namespace nntrainer::kernels {

/// y = x W^T + bias + low up, where low = scale x down^T is an adapter's part, in float32. Each
/// row of y depends on its own row of x alone.
struct Int8Product {
  Int8Matrix matrix;
  bool reversed;  // W in place of W^T
  int64_t m;
  int64_t rank = 0;
  float scale = 1;

  int64_t k() const { return reversed ? matrix.rows : matrix.columns; }
  int64_t n() const { return reversed ? matrix.columns : matrix.rows; }
};

struct Int8Operands {
  const float* x;
  const std::byte* packed;
  float* y;
  const float* bias = nullptr;
  const float* down = nullptr;  // [rank, k]
  const float* up = nullptr;    // [rank, n]
  float* low = nullptr;         // [m, rank], a result
};

ScratchSize int8_product_scratch(const Int8Product& product);
void int8_product(const Int8Product& product, const Int8Operands& operands,
                  const Workspace& workspace);

}  // namespace nntrainer::kernels
