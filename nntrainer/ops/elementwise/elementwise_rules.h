#pragma once

#include "graph/graph.h"
#include "kernels/elementwise/formula.h"

namespace nntrainer {

/// Something simpler that broadcasts to the same bits as the one term of `formula` on `operands`,
/// or an absent value. For floats that leaves out x + 0, x - x and 0 x, which signed zeros,
/// infinities and NaN tell apart from their seeming results.
Value simplify_elementwise(const kernels::Formula& formula, const Values& operands);

}  // namespace nntrainer
