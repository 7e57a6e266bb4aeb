#pragma once

#include "graph/op.h"

namespace nntrainer {

/// Runs the node's op on contiguous tensors, which may have other extents than its own operands.
std::vector<Tensor> run_now(const Node& node, const std::vector<Tensor>& inputs);

}  // namespace nntrainer
