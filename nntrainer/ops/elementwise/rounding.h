#pragma once

#include <optional>

#include "graph/graph.h"

namespace nntrainer {

/// `nearest_whole` is right below this magnitude.
inline constexpr double kRoundingLimit = 0x1p22;

/// The nearest whole number, and the even one of two. The gradient passes as if nothing were
/// rounded.
Value nearest_whole(Value x);

/// The real numbers that the codes from `low` to `high` stand for, once their zero point is taken
/// away.
struct Grid {
  float scale;
  double low, high;

  bool operator==(const Grid& other) const = default;
};

/// The nearest such code. The gradient passes between the two ends.
Value nearest_code(Value x, const Grid& grid);

/// Its arguments, if `y` is `nearest_code` times the scale.
std::optional<std::pair<Value, Grid>> rounded_to_grid(Value y);

}  // namespace nntrainer
