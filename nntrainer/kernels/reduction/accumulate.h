#pragma once

#include "kernels/reduction/reduce.h"

namespace nntrainer::kernels {

// These take the elements of an axis one after another.

enum class Accumulation : uint8_t { kSum, kMean, kLargest, kSmallest, kLength };

/// Drops fractions, and saturates. Only a length is rounded, to double precision.
int64_t accumulate(Accumulation kind, const int64_t* x, int64_t count);

struct RunningSum {
  bool exclusive = false;  // an element's own sum leaves it out
  bool reverse = false;
};

/// `y` has the shape of `x`. Integers wrap.
void running_sum(const RunningSum& kind, const Reduction& shape, const float* x, float* y);
void running_sum(const RunningSum& kind, const Reduction& shape, const uint64_t* x, uint64_t* y);

}  // namespace nntrainer::kernels
