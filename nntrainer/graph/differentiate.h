#pragma once

#include <span>

#include "graph/graph.h"

namespace nntrainer {

/// Adds the backward pass to the graph. Given `seed` as the gradient of `root`, returns that of
/// each of `leaves`, absent where `root` does not depend on it. Nothing is built for the parts of
/// the graph that lead to none of them. `add` sums the gradients of a value with several readers.
Values differentiate(Value root, Value seed, std::span<const Value> leaves,
                     Value (*add)(Value, Value));

}  // namespace nntrainer
