#include "kernels/softmax.h"

#include <algorithm>
#include <cmath>

namespace nntrainer::kernels {

void log_softmax(const float* x, float* y, int64_t width) {
  const float largest = *std::max_element(x, x + width);
  float total = 0;
  for (int64_t i = 0; i < width; ++i) total += std::exp(x[i] - largest);
  for (int64_t i = 0; i < width; ++i) y[i] = x[i] - largest - std::log(total);
}

void softmax(const float* x, float* y, int64_t width) {
  log_softmax(x, y, width);
  for (int64_t i = 0; i < width; ++i) y[i] = std::exp(y[i]);
}

}  // namespace nntrainer::kernels
