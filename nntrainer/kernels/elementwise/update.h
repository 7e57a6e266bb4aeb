#pragma once

#include <cstdint>

namespace nntrainer::kernels {

// Each kernel works on `count` elements on the calling thread, and may write over what it reads.
// Where a result would not be finite it stores the element's old values and returns false.

/// A tensor before and after the update.
struct Slot {
  const float* old_values;
  float* new_values;

  Slot at(int64_t offset) const { return {old_values + offset, new_values + offset}; }
};

/// What changes from step to step. The host works these out in double precision.
struct StepScalars {
  float rate;     // with Adam's bias correction folded in
  float epsilon;  // likewise
  float keep;     // 1 - rate * decoupled weight decay
};

bool sgd(const StepScalars& step, const float* gradient, Slot weight, int64_t count);

bool sgd_momentum(const StepScalars& step, float momentum, bool nesterov, const float* gradient,
                  Slot weight, Slot velocity, int64_t count);

/// Also prefetches the `count` weights that follow, for a caller that goes piece by piece.
bool adam(const StepScalars& step, double beta1, double beta2, const float* gradient, Slot weight,
          Slot first_moment, Slot second_moment, int64_t count);

/// average = momentum * average + (1 - momentum) * sample
bool moving_average(double momentum, const float* sample, Slot average, int64_t count);

}  // namespace nntrainer::kernels
