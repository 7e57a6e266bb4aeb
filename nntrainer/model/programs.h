#pragma once

#include "graph/program.h"
#include "layers/network.h"
#include "optimizers/optimizer.h"

namespace nntrainer {

/// (inputs) to (outputs).
Program prediction_program(const Network& network);

/// (inputs, labels) to (outputs, loss).
Program evaluation_program(const Network& network);

/// (inputs, labels, random key, optimizer scalars) to (loss), with the updates of one step.
Program training_program(const Network& network, const Optimizer& optimizer);

}  // namespace nntrainer
