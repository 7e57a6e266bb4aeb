#pragma once

#include <atomic>

#include "language/files/model_files.h"
#include "model/generation.h"
#include "model/model.h"

namespace nntrainer::language {

/// By the model's settings. The tokenizer and the cache stay in its `memo`, so the next turn of a
/// conversation reads only what is new.
Generation generate(Model& model, const std::shared_ptr<const ModelFiles>& files,
                    double adapter_scale, std::span<const Message> messages, const TokenSink& sink,
                    const std::atomic<bool>& cancelled);

}  // namespace nntrainer::language
