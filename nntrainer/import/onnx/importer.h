#pragma once

#include "import/onnx/input_use.h"

namespace nntrainer::onnx {

/// As `ModelFormat::translate`.
Imported import_graph(Scope& scope, const Excerpt& excerpt);

/// In alphabetical order.
std::vector<std::string_view> supported_operators();

}  // namespace nntrainer::onnx
