#pragma once

#include "graph/graph.h"

namespace nntrainer {

/// The listed axes become 1.
Value sum(Value x, const Axes& axes);
Value mean(Value x, const Axes& axes);
/// Of rank 0.
Value sum_all(Value x);
Value mean_all(Value x);

/// Sums over the axes along which `dims` was broadcast to give the shape of `x`.
Value sum_to(Value x, const Dims& dims);

/// Whether `y` is one sum over neighbouring axes, which all of the above are made of.
bool is_sum(Value y);

}  // namespace nntrainer
