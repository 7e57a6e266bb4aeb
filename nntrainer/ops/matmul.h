#pragma once

#include <optional>

#include "graph/graph.h"

namespace nntrainer {

/// Multiplies the matrices in the last two axes, each transposed first if asked.
/// The axes before them broadcast.
Value matmul(Value a, Value b, bool transpose_a = false, bool transpose_b = false);

struct MatmulSettings {
  bool transpose_a;
  bool transpose_b;
};

/// If `op` is a matrix product. Its inputs are a, b and perhaps a bias.
std::optional<MatmulSettings> matmul_settings(const Op& op);

/// x weight + bias along the last axis of x. `weight` is [inputs, outputs]; `bias` may be absent.
Value linear(Value x, Value weight, Value bias = {});

}  // namespace nntrainer
