#pragma once

#include <limits>

namespace nntrainer::kernels {

/// An activation that a kernel applies to its result: none, ReLU or ReLU6. NaN stays NaN, and the
/// slope is 0 at the bounds.
struct Clamp {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  /// x sigmoid(x) in place of the bounds. Only a normalisation by its own statistics takes it.
  bool is_swish = false;

  bool operator==(const Clamp& other) const = default;
  bool active() const { return *this != Clamp{}; }
};

}  // namespace nntrainer::kernels
