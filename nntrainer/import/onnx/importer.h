#pragma once

#include "import/onnx/input_use.h"

namespace nntrainer::onnx {

struct Imported {
  Values outputs;
  Value named_mask;  // absent unless the excerpt names one
  std::vector<InputUse> inputs;
};

/// Adds the excerpt's nodes to the scope's graph and its weights to the scope's parameters.
/// It reads the scope's inputs or, if there are none, makes the model take the file's.
Imported import_graph(Scope& scope, const Excerpt& excerpt);

/// In alphabetical order.
std::vector<std::string_view> supported_operators();

}  // namespace nntrainer::onnx
