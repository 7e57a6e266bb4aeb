#pragma once

#include <functional>

#include "graph/graph.h"
#include "graph/program.h"

namespace nntrainer {

/// If `y` is a product that at these extents would spend much of its time packing its second
/// operand, gives the same bits from that operand's `Pack`. Else absent. The result has no
/// gradient.
Value packed_product(Value y, const Bindings& bindings, const KeepPacked& keep);

}  // namespace nntrainer
