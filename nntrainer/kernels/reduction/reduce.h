#pragma once

#include <cstdint>

#include "kernels/operands/workspace.h"

namespace nntrainer::kernels {

/// A row-major tensor seen as [outer, length, inner], to be reduced along `length`.
struct Reduction {
  int64_t outer, length, inner;
};

ScratchSize sum_scratch(const Reduction& shape);
/// The order of the additions depends on the shape alone.
void sum(const Reduction& shape, const float* x, float* y, const Workspace& workspace);

}  // namespace nntrainer::kernels
