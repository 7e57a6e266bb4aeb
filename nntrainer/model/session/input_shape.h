#pragma once

#include "base/keys/description.h"
#include "model/training/preparation.h"

namespace nntrainer {

/// Sets the description's `input_shape` if the first layer needs one and the weights or samples
/// that it names tell it. What a run saved counts only for a `use` other than training, or if there
/// are no samples.
Description with_input_shape(Description description, Use use);

}  // namespace nntrainer
