#pragma once

#include "base/keys/properties.h"

namespace nntrainer {

/// The keys of [model] that NNTrainer's files have, and that change nothing here.
Keys inert_model_keys();

/// Throws if those keys ask for tensors that are not float32 in N:C:H:W.
void refuse_other_tensor_formats(const Properties& settings);

}  // namespace nntrainer
