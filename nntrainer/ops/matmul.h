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

/// x weight + bias along the last axis of x. `weight` is [inputs, outputs], or the reverse with
/// `transpose_weight`. `bias` may be absent.
Value linear(Value x, Value weight, Value bias = {}, bool transpose_weight = false);

struct MatmulCall {
  Value a, b, bias;
  bool transpose_a, transpose_b;
};

/// The operands, if `y` is the result of a matrix product.
std::optional<MatmulCall> matmul_call(Value y);

}  // namespace nntrainer
