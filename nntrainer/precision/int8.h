#pragma once

#include <optional>

#include "graph/graph.h"

namespace nntrainer {

/// The codes of a frozen float32 matrix [outputs, inputs], or with `transposed`, of its transpose.
/// They suit this processor alone. A matrix that is decoded from a file's form never exists whole.
Value int8_packed(Value matrix, bool transposed);

/// x W^T + bias for a packed W [rows, columns], or with `reversed`, x W + bias.
struct Int8Call {
  Value x, packed, bias;
  int64_t rows, columns;
  bool reversed;
  /// Absent, or an adapter that adds scale x down^T up.
  Value down{}, up{};
  double scale = 1;
};

Value int8_matmul(const Int8Call& call);
/// The operands, if `y` is its result.
std::optional<Int8Call> int8_call(Value y);

}  // namespace nntrainer
