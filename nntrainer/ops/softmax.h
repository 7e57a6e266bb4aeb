#pragma once

#include "graph/graph.h"

namespace nntrainer {

// Over the last axis.
Value softmax(Value x);
Value log_softmax(Value x);

}  // namespace nntrainer
