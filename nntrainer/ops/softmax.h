#pragma once

#include "graph/graph.h"

namespace nntrainer {

// Over the last axis.
Value softmax(Value x);
Value log_softmax(Value x);

bool is_softmax(Value y);
bool is_log_softmax(Value y);

}  // namespace nntrainer
