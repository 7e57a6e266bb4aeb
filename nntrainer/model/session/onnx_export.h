#pragma once

#include "model/training/trainer.h"

namespace nntrainer {

struct OnnxOptions {
  /// 8 or 4 stores frozen matrices and embedding tables in blocks of such integers; 0 as floats.
  int quantized_bits = 0;
};

/// Replaces `path` atomically with a file that computes what `Trainer::predict` does, for any batch
/// size: adapters are merged, and the inputs' normalisation is part of the graph.
void export_onnx(const Trainer& trainer, const std::string& path, const OnnxOptions& options = {});

/// What an exported file says of its samples and classes. Nothing for any other file.
std::optional<Preprocessing> exported_preprocessing(const std::string& path);

}  // namespace nntrainer
