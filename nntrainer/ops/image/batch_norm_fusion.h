#pragma once

#include "graph/rewrite.h"

namespace nntrainer {

/// A rule: a sum with a residual and then a ReLU or clamp, each optional, become part of the batch
/// normalisation before them. So does a swish without a residual, in training.
Values fuse_batch_norm_tail(const Node& node, const HasOneReader& has_one_reader);

}  // namespace nntrainer
