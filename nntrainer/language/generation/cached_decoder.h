#pragma once

#include <optional>

#include "base/system/pages.h"
#include "language/files/model_files.h"
#include "model/model.h"

namespace nntrainer::language {

/// Runs a model on one growing sequence, and keeps the keys and values of the tokens that it has
/// read. It is right for as long as the model's tensors stay the same.
class CachedDecoder {
 public:
  /// The most tokens that one call of `read` takes.
  static constexpr int64_t kMostTokens = 256;

  /// It runs a variant of `model`, and so within its arena and budget.
  CachedDecoder(Model& model, const ModelFiles& files, double adapter_scale);

  Model& model() { return variant_; }
  const std::vector<int32_t>& tokens() const { return tokens_; }
  void keep_first(size_t count) { tokens_.resize(count); }

  /// Gives the logits that follow the last of them, which hold until the model next runs.
  std::span<const float> read(std::span<const int32_t> tokens);

 private:
  void make_room(int64_t tokens);

  const Config& config_;
  Model variant_;
  std::vector<int32_t> tokens_;
  std::optional<Pages> pages_;
  Tensor keys_, values_;  // as in `CacheValues`
};

}  // namespace nntrainer::language
