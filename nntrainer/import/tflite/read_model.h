#pragma once

#include "import/source/model_file.h"

namespace nntrainer::tflite {

/// The file's first subgraph, spelt in ONNX's operators. Quantised inputs and outputs are real
/// numbers.
ModelFile read_model(const InputFile& input);

/// In alphabetical order.
std::vector<std::string_view> supported_operators();

}  // namespace nntrainer::tflite
