#pragma once

#include <functional>

#include "graph/program.h"

namespace nntrainer {

/// See `PrecisionLibrary`.
Values with_coded_layers(std::span<const Value> roots, const Values& trained,
                         const std::function<bool(Value)>& are_frozen, const KeepPacked& keep);

}  // namespace nntrainer
