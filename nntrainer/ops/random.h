#pragma once

#include "graph/graph.h"

namespace nntrainer {

/// Float32 numbers in [0, 1), with the batch on axis 0. `key` is a u64 scalar that differs from
/// step to step, and `stream` tells the draws of one step apart. Element i depends on those two and
/// i alone.
Value random_uniform(Value key, std::string_view stream, const Dims& dims);

/// Zeroes each element with probability `rate` and scales the rest by 1 / (1 - rate).
Value dropout(Value x, double rate, Value key, std::string_view stream);

}  // namespace nntrainer
