#pragma once

#include "base/shape.h"
#include "text/datum.h"

namespace nntrainer::language {

struct RotaryConfig {
  double base = 0;
  double linear_factor = 1;    // divides every frequency
  std::vector<float> factors;  // if not empty, each divides its own

  std::vector<float> frequencies(int64_t head_width) const;
};

/// One decoder describes every family.
struct Config {
  std::string family;  // the model_type
  int64_t vocabulary, hidden, inner, layers, heads, key_heads, head_width;
  int64_t context;
  int64_t window = 0;
  std::vector<bool> slides;  // by layer: whether it attends within the window
  double epsilon;
  double attention_scale;
  std::string activation;  // as layers name it
  bool tied;               // the embedding table is the output matrix too
  bool projection_bias, output_bias, mlp_bias;
  bool head_norms;  // of queries and keys
  RotaryConfig full_rotary, sliding_rotary;

  /// Its norms multiply by 1 + weight and also follow each block, and its embeddings are scaled.
  bool is_gemma() const { return family == "gemma3_text"; }
};

/// From config.json, with the defaults of transformers. Throws an error that names a family, or a
/// key that changes the maths, that is not supported.
Config read_config(const Datum& json);

/// A tensor that a model must have.
struct TensorSpec {
  std::string name;  // in a Hugging Face folder, and here
  std::string gguf_name;
  Shape shape;               // of a matrix: outputs, inputs
  int64_t rotary_heads = 0;  // if its rows are heads whose pairs a GGUF file of llama interleaves

  /// The name without ".weight" or ".bias".
  std::string module() const { return name.substr(0, name.rfind('.')); }
  bool is_norm() const { return name.ends_with("norm.weight"); }
};

inline constexpr const char* kEmbedding = "model.embed_tokens";
inline constexpr const char* kHead = "lm_head";

/// What the names of a layer's tensors start with.
std::string layer_prefix(int64_t layer);

std::vector<TensorSpec> tensor_specs(const Config& config);

}  // namespace nntrainer::language
