#pragma once

#include <utility>

#include "graph/graph.h"

namespace nntrainer {

// No gradient passes through these: a trainable layer ahead of one is an error.

/// The least and the greatest element of all samples together, each of rank 0.
std::pair<Value, Value> min_max(Value x);
bool is_min_max(Value y);

/// From [n, width] and [m, width], the [n, m] Euclidean distances between their rows.
Value distances(Value a, Value b);
bool is_distances(Value y);

}  // namespace nntrainer
