#pragma once

#include <cstdint>

namespace nntrainer::kernels {

/// In each of `heads` runs of 2 * `pairs` floats, turns elements i and i + `pairs` by angle i.
/// `direction` is 1, or -1 to turn back. `y` may be `x`.
void rotate(const float* x, const float* cosines, const float* sines, float direction,
            int64_t heads, int64_t pairs, float* y);

}  // namespace nntrainer::kernels
