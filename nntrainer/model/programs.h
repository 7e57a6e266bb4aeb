#pragma once

#include "graph/program.h"
#include "layers/network.h"
#include "optimizers/optimizer.h"

namespace nntrainer {

/// Rewrites a network's results before they are fused and differentiated.
using Derive = std::function<Values(const Network& network, const Values& roots)>;

/// (inputs) to (outputs).
Program prediction_program(const Network& network, const Derive& derive);

/// (inputs, labels) to (outputs, loss).
Program evaluation_program(const Network& network, const Derive& derive);

/// (inputs, labels, random key, optimizer scalars) to (loss), with the updates of one step.
Program training_program(const Network& network, const Optimizer& optimizer, const Derive& derive);

// The same step for a batch that comes in parts.

/// Of the state that a trainable parameter's gradient is summed in.
std::string gradient_name(const Parameter& parameter);
/// (inputs, labels, the part's share of the loss) to (loss), adding to those states.
Program accumulating_program(const Network& network, const Derive& derive);
/// (optimizer scalars) to nothing, with the updates that those sums give.
Program update_program(const Network& network, const Optimizer& optimizer);

}  // namespace nntrainer
