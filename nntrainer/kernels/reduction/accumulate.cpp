#include "kernels/reduction/accumulate.h"

#include <algorithm>
#include <cmath>

namespace nntrainer::kernels {
namespace {

template <typename T>
void sum_lines(const RunningSum& kind, const Reduction& shape, const T* x, T* y) {
  const int64_t step = kind.reverse ? -shape.inner : shape.inner;
  for (int64_t block = 0; block < shape.outer; ++block) {
    int64_t row = (block * shape.length + (kind.reverse ? shape.length - 1 : 0)) * shape.inner;
    for (int64_t k = 0; k < shape.length; ++k, row += step) {
      for (int64_t i = row; i < row + shape.inner; ++i) {
        if (k == 0) {
          y[i] = kind.exclusive ? 0 : x[i];
        } else {
          y[i] = y[i - step] + x[kind.exclusive ? i - step : i];
        }
      }
    }
  }
}

}  // namespace

int64_t accumulate(Accumulation kind, const int64_t* x, int64_t count) {
  uint64_t sum = 0;
  int64_t largest = INT64_MIN;
  int64_t smallest = INT64_MAX;
  double squares = 0;
  for (int64_t k = 0; k < count; ++k) {
    const int64_t term = x[k];
    sum += static_cast<uint64_t>(term);
    largest = std::max(largest, term);
    smallest = std::min(smallest, term);
    squares += static_cast<double>(term) * static_cast<double>(term);
  }
  if (kind == Accumulation::kSum) return static_cast<int64_t>(sum);
  if (kind != Accumulation::kLength) return kind == Accumulation::kLargest ? largest : smallest;
  return squares < 0x1p126 ? static_cast<int64_t>(std::sqrt(squares)) : INT64_MAX;
}

void running_sum(const RunningSum& kind, const Reduction& shape, const float* x, float* y) {
  sum_lines(kind, shape, x, y);
}

void running_sum(const RunningSum& kind, const Reduction& shape, const uint64_t* x, uint64_t* y) {
  sum_lines(kind, shape, x, y);
}

}  // namespace nntrainer::kernels
