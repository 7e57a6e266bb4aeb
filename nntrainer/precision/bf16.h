#pragma once

#include "compiler/planner.h"

namespace nntrainer {

/// Products in bf16, and activations kept in it from the forward pass to the backward one.
extern const MixedPrecision kBf16;

}  // namespace nntrainer
