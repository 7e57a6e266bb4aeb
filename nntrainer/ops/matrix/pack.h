#pragma once

#include <functional>

#include "graph/graph.h"

namespace nntrainer {

/// Gets `Pack` of a matrix, and gives the value to read in its place: that one, or a state that
/// holds its result.
using KeepPacked = std::function<Value(Value packed)>;

/// If `y` is a product that at these extents would spend much of its time packing its second
/// operand, gives the same bits from that operand's `Pack`. Else absent. The result has no
/// gradient.
Value packed_product(Value y, const Bindings& bindings, const KeepPacked& keep);

}  // namespace nntrainer
