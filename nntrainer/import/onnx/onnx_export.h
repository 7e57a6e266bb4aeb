#pragma once

#include "model/training/trainer.h"

namespace nntrainer {

/// Replaces `path` atomically with a file that computes what `Trainer::predict` does, for any batch
/// size: adapters are merged, and the inputs' normalisation is part of the graph.
void export_onnx(const Trainer& trainer, const std::string& path, int quantized_bits = 0);

/// What an exported file says of its samples and classes. Nothing for any other file.
std::optional<Preprocessing> exported_preprocessing(const std::string& path);

}  // namespace nntrainer
