#pragma once

#include "base/description.h"

namespace nntrainer::onnx {

/// A model that is nothing but the file, as its one layer, [backbone].
Description describe_file(const std::string& path);

/// Gives such a model a loss, unless it has one, so that it can be scored: cross-entropy, for which
/// outputs count as logits unless the graph ends in Softmax or Sigmoid, or mse for a single output.
void add_default_loss(Description& description);

}  // namespace nntrainer::onnx
