#pragma once

#include <cstdint>

#include "kernels/operands/workspace.h"

namespace nntrainer::kernels {

/// A result that tasks compute in `parts`, which are then added in order. The first part is the
/// result's own memory and the others are the shared scratch.
struct PartialSums {
  int64_t parts;
  int64_t floats;  // of the result

  int64_t shared_bytes() const { return float_bytes((parts - 1) * floats); }
  float* part(int64_t index, float* result, const Workspace& workspace) const {
    return index == 0 ? result : workspace.shared() + (index - 1) * floats;
  }
  void add_up(float* result, const Workspace& workspace) const;
};

}  // namespace nntrainer::kernels
