#pragma once

#include "import/onnx/operators/site.h"

namespace nntrainer::onnx {

/// Makes the excerpt's inputs those of the scope or, if that has none, of the model.
void define_inputs(Import& import);

}  // namespace nntrainer::onnx
