#include "kernels/reduction/accumulate.h"

#include <algorithm>
#include <cmath>

namespace nntrainer::kernels {
namespace {

int64_t saturated_sum(const int64_t* x, int64_t count) {
  int64_t sum = 0;
  int64_t wraps = 0;
  for (int64_t k = 0; k < count; ++k) {
    if (__builtin_add_overflow(sum, x[k], &sum)) wraps += x[k] > 0 ? 1 : -1;
  }
  if (wraps == 0) return sum;
  return wraps > 0 ? INT64_MAX : INT64_MIN;
}

/// Divides each term, since the sum of a few times in nanoseconds is beyond 64 bits.
int64_t mean(const int64_t* x, int64_t count) {
  int64_t whole = 0;
  int64_t rest = 0;
  for (int64_t k = 0; k < count; ++k) {
    rest += x[k] % count;
    whole += x[k] / count + rest / count;
    rest %= count;
  }
  return whole - int{whole > 0 && rest < 0} + int{whole < 0 && rest > 0};
}

int64_t length(const int64_t* x, int64_t count) {
  double squares = 0;
  for (int64_t k = 0; k < count; ++k)
    squares += static_cast<double>(x[k]) * static_cast<double>(x[k]);
  return squares < 0x1p126 ? static_cast<int64_t>(std::sqrt(squares)) : INT64_MAX;
}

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
  if (kind == Accumulation::kSum) return saturated_sum(x, count);
  if (kind == Accumulation::kMean) return mean(x, count);
  if (kind == Accumulation::kLength) return length(x, count);
  int64_t extreme = kind == Accumulation::kLargest ? INT64_MIN : INT64_MAX;
  for (int64_t k = 0; k < count; ++k)
    extreme = kind == Accumulation::kLargest ? std::max(extreme, x[k]) : std::min(extreme, x[k]);
  return extreme;
}

void running_sum(const RunningSum& kind, const Reduction& shape, const float* x, float* y) {
  sum_lines(kind, shape, x, y);
}

void running_sum(const RunningSum& kind, const Reduction& shape, const uint64_t* x, uint64_t* y) {
  sum_lines(kind, shape, x, y);
}

}  // namespace nntrainer::kernels
