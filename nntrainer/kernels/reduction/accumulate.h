#pragma once

#include "kernels/reduction/reduce.h"

namespace nntrainer::kernels {

// These take the elements of an axis one after another. Integers wrap.

enum class Accumulation : uint8_t { kSum, kLargest, kSmallest, kLength };

/// A length is computed in double precision, and loses its fraction.
int64_t accumulate(Accumulation kind, const int64_t* x, int64_t count);

struct RunningSum {
  bool exclusive = false;  // an element's own sum leaves it out
  bool reverse = false;
};

/// `y` has the shape of `x`.
void running_sum(const RunningSum& kind, const Reduction& shape, const float* x, float* y);
void running_sum(const RunningSum& kind, const Reduction& shape, const uint64_t* x, uint64_t* y);

}  // namespace nntrainer::kernels
