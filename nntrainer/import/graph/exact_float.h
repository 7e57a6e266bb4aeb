#pragma once

#include "graph/graph.h"

namespace nntrainer {

/// From here on, float32 lacks some integers.
inline constexpr int64_t kExactFloatLimit = int64_t{1} << 24;

/// As float32. An integer that this would round is an error, which names `what`, when it is met.
Value exact_float(Value x, std::string_view what);

}  // namespace nntrainer
