#pragma once

#include <cstdint>
#include <utility>

namespace nntrainer::kernels {

/// The least and the greatest of `count` > 0 numbers. Both are NaN if any number is.
std::pair<float, float> min_max(const float* x, int64_t count);

float euclidean_distance(const float* a, const float* b, int64_t count);

}  // namespace nntrainer::kernels
