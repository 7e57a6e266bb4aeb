#pragma once

#include "language/files/model_files.h"
#include "text/tokens/tokenizer.h"

// A tokenizer, its template and its stop tokens, from llama.cpp's terms to transformers' and back.
namespace nntrainer::language {

TextFiles read_gguf_text(const GgufFile& file);

/// `settings` and `stop_tokens` are as in `TextFiles`, and the model has `vocabulary` embeddings.
/// Throws for a tokenizer that llama.cpp lacks.
void describe_text(const Tokenizer& tokenizer, const Datum& settings,
                   const std::vector<int32_t>& stop_tokens, int64_t vocabulary, GgufWriter& file);

}  // namespace nntrainer::language
