#pragma once

#include "base/keys/properties.h"

namespace nntrainer {

/// All keys of the [model] section.
Keys model_keys();

}  // namespace nntrainer
