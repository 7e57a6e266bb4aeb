#pragma once

#include "graph/graph.h"

namespace nntrainer {

/// The radians by which each pair of a head turns from one position to the next.
std::vector<float> rotary_frequencies(int64_t head_width, double base);

/// Rotary positions. x is [..., T, heads * width] and `positions` is [T], of any type. Elements i
/// and i + width / 2 of each head are a pair, which turns by its position times frequency i.
Value rotary(Value x, Value positions, const std::vector<float>& frequencies);

}  // namespace nntrainer
