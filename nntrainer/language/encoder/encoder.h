#pragma once

#include "layers/layer.h"

namespace nntrainer::language {

/// The layer `text_encoder`.
Values build_encoder(Scope& scope);

}  // namespace nntrainer::language
