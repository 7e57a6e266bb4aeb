#pragma once

#include "data/samples/dataset.h"
#include "layers/network.h"

namespace nntrainer {

/// What one sample of a network looks like. Symbolic extents are `kUnknown`.
SampleLayout sample_layout(const Network& network);

}  // namespace nntrainer
