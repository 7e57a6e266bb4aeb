#pragma once

#include "graph/graph.h"

namespace nntrainer::language {

/// activation(x) * up, for operands of one type. For the usual activations it is one pass each way,
/// and keeps only the operands for its gradient.
Value gated(std::string_view activation, Value x, Value up);

}  // namespace nntrainer::language
