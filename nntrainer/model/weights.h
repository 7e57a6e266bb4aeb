#pragma once

#include <optional>

#include "formats/safetensors.h"
#include "model/model.h"

namespace nntrainer {

enum class WeightFormat { kSafetensors, kBin };

struct SaveOptions {
  std::optional<WeightFormat> format{};  // by default the extension decides
  /// If set, the optimizer's state and the step count are stored too, with this count of epochs.
  std::optional<int64_t> epoch{};
};

struct LoadOptions {
  /// By default `.bin` is NNTrainer's and any other name is safetensors, as checkpoints are.
  std::optional<WeightFormat> format{};
  /// Loads the tensors whose names and shapes match, and leaves the others. One must match.
  bool partial = false;
};

struct LoadedWeights {
  Metadata metadata{};
  /// Set if the file held a training state, which the model now has too.
  std::optional<int64_t> epoch{};
  /// The parameters that a partial load left as they were.
  std::vector<std::string> skipped{};
};

/// By the extension. Throws for one that is not `.safetensors` or `.bin`.
WeightFormat weight_format(const std::string& path);

/// Replaces the file atomically. A `.bin` file has no room for the metadata.
void save_weights(Model& model, const std::string& path, const Metadata& metadata = {},
                  const SaveOptions& options = {});

/// Checks the whole file and then streams it into the model's own storage, so there is no second
/// copy of the weights and a file that is refused changes nothing.
LoadedWeights load_weights(Model& model, const InputFile& file, const LoadOptions& options = {});

/// Every parameter under its name, as a view in PyTorch's layout.
std::vector<NamedTensor> parameter_views(Model& model);
/// Likewise the optimizer's slots, under the names that they have in a checkpoint.
std::vector<NamedTensor> optimizer_views(Model& model);

}  // namespace nntrainer
