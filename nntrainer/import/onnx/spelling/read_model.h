#pragma once

#include "import/source/model_file.h"

namespace nntrainer::onnx {

/// The file with its nodes in order, and spelt in the operators that the importer has.
ModelFile read_model(const InputFile& input);

/// Those that are spelt in others, in alphabetical order.
std::vector<std::string_view> spelt_operators();

}  // namespace nntrainer::onnx
