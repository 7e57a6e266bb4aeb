#pragma once

#include "language/files/model_files.h"
#include "ops/attention.h"

namespace nntrainer::language {

/// The maths of every family, on the tokens of any number of samples laid end to end.
class Decoder {
 public:
  /// Gets a layer's queries, keys and values, each with a row for each token.
  using Attend = std::function<Value(int64_t layer, Value q, Value k, Value v,
                                     const AttentionOptions& options)>;
  /// Gives the rows whose next token is wanted.
  using Pick = std::function<Value(Value rows)>;

  /// `tensors` has the model's own by name, and those of any adapters.
  Decoder(const ModelFiles& model, std::map<std::string, Value> tensors, double adapter_scale)
      : model_(model),
        config_(model.config),
        tensors_(std::move(tensors)),
        adapter_scale_(adapter_scale) {}

  /// What the output matrix multiplies, for the rows that `pick` gives.
  Value states(Value tokens, Value positions, const Attend& attend, const Pick& pick) const;

  Value logits(Value states) const;
  /// The cross-entropy of each row, as [rows, 1].
  Value losses(Value states, Value targets, bool training) const;

 private:
  Value find(const std::string& name) const;
  const kernels::BlockFormat& format(const std::string& module) const;
  Value matrix(const std::string& module) const;
  Value rows(const std::string& module, Value indices) const;
  Values head_blocks() const;
  std::string head_module() const { return config_.tied ? kEmbedding : kHead; }
  Value with_adapter(const std::string& module, Value x, Value y) const;
  Value project(const std::string& module, Value x) const;
  Value normalize(const std::string& module, Value x) const;
  Value embed(Value tokens) const;
  Value attention_heads(int64_t layer, Value x, Value positions, const Attend& attend) const;

  const ModelFiles& model_;
  const Config& config_;
  std::map<std::string, Value> tensors_;
  double adapter_scale_;
};

}  // namespace nntrainer::language
