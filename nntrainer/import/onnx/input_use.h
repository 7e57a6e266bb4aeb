#pragma once

#include "import/backbone/imported.h"
#include "import/onnx/operators/site.h"

namespace nntrainer::onnx {

/// Follows what a 0 and a 1 in the input become, up to where they meet other data.
InputUse find_use(const Import& import, const std::string& input);

}  // namespace nntrainer::onnx
