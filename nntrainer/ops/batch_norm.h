#pragma once

#include "graph/graph.h"

namespace nntrainer {

// Each gives weight * (x - mean) / sqrt(variance + epsilon) + bias along the last axis of x, which
// may have any rank. The other operands are vectors of that axis's length.

/// With stored statistics.
Value batch_norm(Value x, Value mean, Value variance, Value weight, Value bias, double epsilon);

struct NormalizedBatch {
  Value y;
  /// For the moving averages: no gradient flows back through them. The variance is the biased one.
  Value mean, variance;
};

/// With the statistics of x over all its other axes.
NormalizedBatch batch_norm_training(Value x, Value weight, Value bias, double epsilon);

}  // namespace nntrainer
