#pragma once

#include "import/onnx/file/excerpt.h"
#include "layers/layer.h"

namespace nntrainer::onnx {

/// Adds the excerpt's nodes to the scope's graph and its weights to the scope's parameters.
/// It reads the scope's inputs or, if there are none, makes the model take the file's.
Values import_graph(Scope& scope, const Excerpt& excerpt);

/// In alphabetical order.
std::vector<std::string_view> supported_operators();

}  // namespace nntrainer::onnx
