#pragma once

#include <map>
#include <set>

#include "language/files/config.h"
#include "layers/layer.h"

namespace nntrainer::language {

/// A matrix that can have an adapter, with PEFT's names for that adapter's two tensors.
struct AdapterSite {
  TensorSpec matrix;

  std::string module() const { return matrix.module(); }
  bool is_embedding() const { return module() == kEmbedding; }
  /// A linear layer of a block, and so neither the embeddings nor the output.
  bool is_inner() const { return !is_embedding() && module() != kHead; }
  /// [rank, inputs], as in files. Only the embeddings' is the reverse here, to be looked up.
  std::string down() const {
    return module() + (is_embedding() ? ".lora_embedding_A" : ".lora_A.weight");
  }
  /// [rank, outputs] here, and the reverse in files.
  std::string up() const {
    return module() + (is_embedding() ? ".lora_embedding_B" : ".lora_B.weight");
  }
};

/// If one of an adapter's two tensors is, the adapter changes nothing.
bool is_zero(const Tensor& tensor);

/// With the output, even if it is tied.
std::vector<AdapterSite> adapter_sites(const Config& config);

/// Declares the adapters that the key `lora` asks for, as PEFT starts them. Returns them by name.
std::map<std::string, Value> declare_adapters(Scope& scope, const Config& config);

/// A value of that key that asks for exactly those modules.
std::string lora_key_for(const Config& config, const std::set<std::string>& modules);

}  // namespace nntrainer::language
