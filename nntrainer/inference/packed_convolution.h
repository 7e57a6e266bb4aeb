#pragma once

#include "graph/program.h"

namespace nntrainer {

/// As `packed_product`, for a convolution and its filters.
Value packed_convolution(Value y, const Bindings& bindings, const KeepPacked& keep);

}  // namespace nntrainer
