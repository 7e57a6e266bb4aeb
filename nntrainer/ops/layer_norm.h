#pragma once

#include <optional>

#include "graph/graph.h"

namespace nntrainer {

// Over the last axis. `scale` and `shift` broadcast to one row, and either may be absent.

/// scale * (x - mean) / sqrt(variance + epsilon) + shift, with the biased variance.
Value layer_norm(Value x, Value scale, Value shift, double epsilon);
/// scale * x / sqrt(mean(x^2) + epsilon)
Value rms_norm(Value x, Value scale, double epsilon);

/// The epsilon, if `y` is the result of either. Its node reads x, the scale and any shift.
std::optional<double> norm_epsilon(Value y);
bool is_rms_norm(Value y);

}  // namespace nntrainer
