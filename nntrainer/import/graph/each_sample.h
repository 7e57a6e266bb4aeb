#pragma once

#include "graph/graph.h"

namespace nntrainer {

/// Gives `roots`, which are computed from stand-ins for one sample, for each sample of a batch
/// apart. `inputs` pairs each stand-in with its batch. Throws at an op that it cannot do that for.
///
/// `FixedBatch` makes a faster graph, but must guess where a reshape puts the samples.
Values for_each_sample(const Values& roots, const std::vector<std::pair<Value, Value>>& inputs);

}  // namespace nntrainer
