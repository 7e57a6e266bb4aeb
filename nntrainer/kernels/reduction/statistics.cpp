#include "kernels/reduction/statistics.h"

#include <algorithm>
#include <cmath>

namespace nntrainer::kernels {

std::pair<float, float> min_max(const float* x, int64_t count) {
  float low = x[0];
  float high = x[0];
  for (int64_t i = 0; i < count; ++i) {
    if (std::isnan(x[i])) return {x[i], x[i]};
    low = std::min(low, x[i]);
    high = std::max(high, x[i]);
  }
  return {low, high};
}

float euclidean_distance(const float* a, const float* b, int64_t count) {
  double squares = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double difference = a[i] - b[i];
    squares += difference * difference;
  }
  return static_cast<float>(std::sqrt(squares));
}

}  // namespace nntrainer::kernels
