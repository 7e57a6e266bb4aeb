#pragma once

#include <optional>

#include "graph/graph.h"
#include "kernels/reduction/accumulate.h"

namespace nntrainer {

/// Of float32 or i64.
Value running_sum(Value x, int axis, const kernels::RunningSum& kind = {});

struct RunningSumCall {
  int axis;
  kernels::RunningSum kind;
};

/// The settings, if `y` is the result of `running_sum`.
std::optional<RunningSumCall> running_sum_call(Value y);

}  // namespace nntrainer
