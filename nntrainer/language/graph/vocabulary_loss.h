#pragma once

#include "graph/graph.h"

namespace nntrainer::language {

/// The cross-entropy of softmax(states W^T) for each row, as [rows, 1], where W is frozen and
/// `blocks` are its rows in order. `targets` holds a token for each row, as floats, and
/// `target_rows` their rows of W.
///
/// The logits exist only a block at a time. With `training`, each block also adds its part of the
/// gradient at once, so no logit is kept or computed twice. The target's own term is left out of
/// the blocks and added apart, which keeps the small gradient of a token that is already learnt
/// precise.
Value vocabulary_losses(Value states, const Values& blocks, Value target_rows, Value targets,
                        bool training);

}  // namespace nntrainer::language
