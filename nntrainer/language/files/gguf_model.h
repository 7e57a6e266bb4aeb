#pragma once

#include "language/files/model_files.h"

// A decoder's settings and tensors, from llama.cpp's terms to transformers' and back.
namespace nntrainer::language {

ModelFiles open_gguf_model(InputFile file);

std::string gguf_architecture(const Config& config);
/// Throws for what llama.cpp would run otherwise than the config says.
void describe_decoder(const Config& config, GgufWriter& file);
/// A folder's tensor as llama.cpp takes it.
Weight gguf_weight(const Config& config, const TensorSpec& spec, const Weight& weight);

}  // namespace nntrainer::language
