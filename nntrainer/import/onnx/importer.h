#pragma once

#include "import/onnx/input_use.h"

namespace nntrainer::onnx {

/// As `ModelFormat::translate`.
Imported import_graph(Scope& scope, const Excerpt& excerpt);

/// As `Importer::list_nodes`.
std::vector<std::vector<std::string>> list_nodes(const ModelFile& file);
/// In alphabetical order.
std::vector<std::string_view> supported_operators();

}  // namespace nntrainer::onnx
