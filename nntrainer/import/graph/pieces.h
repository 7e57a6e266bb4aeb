#pragma once

#include "import/graph/evaluate.h"

namespace nntrainer {

/// Hands `sink` the elements of `value`, which `can_evaluate`, in row-major order. A piece of
/// a matrix that was moved, scaled, expanded from codes or merged with an adapter is computed
/// from just the part of it that it needs.
void evaluate_in_pieces(Value value, const StateLookup& states, int64_t piece_bytes,
                        const std::function<void(const Tensor& piece)>& sink);

/// A bound on what that holds beside the states and a few pieces.
int64_t undivided_bytes(Value value);

}  // namespace nntrainer
