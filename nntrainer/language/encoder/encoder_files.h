#pragma once

#include <map>
#include <string>
#include <string_view>

#include "language/files/model_files.h"

namespace nntrainer::language {

/// What one family calls the settings and the modules of the one architecture.
struct EncoderNames {
  std::string_view width, inner_width, layers, heads, activation;
  std::string_view layer, query, key, value, output, attention_norm, up, down, output_norm;
};

/// A Hugging Face folder of the BERT kind. Its files stay open.
struct EncoderFiles {
  ModelFiles folder;  // for its files and its tokenizer
  const EncoderNames* names;
  std::map<std::string, TensorSource> tensors;  // by their names in a model without a head
  int64_t width, inner_width, layers, heads, vocabulary, positions;
  int64_t token_types;     // 0 for a family without them
  int64_t first_position;  // RoBERTa counts from behind its padding token
  int32_t pad_token;
  double epsilon;
  std::string activation;  // as our layers name it
};

EncoderFiles open_encoder(const std::string& path);

}  // namespace nntrainer::language
