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
  /// For safetensors. Their names start with '@', so that loading passes over them.
  std::vector<TensorSource> extra{};
};

struct LoadOptions {
  /// By default `.bin` is NNTrainer's and any other name is safetensors, as checkpoints are.
  std::optional<WeightFormat> format{};
  /// Loads the tensors whose names and shapes match, and leaves the others. One must match.
  bool partial = false;
  /// False leaves out any optimizer state, which only `continue_train` has a use for.
  bool training_state = true;
};

struct LoadedWeights {
  /// Set if the file held a training state, which the model now has too.
  std::optional<int64_t> epoch{};
  /// The parameters that a partial load left as they were.
  std::vector<std::string> skipped{};
  bool is_delta = false;
  bool holds_run = false;  // it is a checkpoint
  /// The files that an index stood for.
  std::vector<std::string> shards{};
};

/// By the extension. Throws for one that is not `.safetensors` or `.bin`.
WeightFormat weight_format(const std::string& path);
/// For `save_path` and `save_best_path`, where NNTrainer writes its own format under any name.
WeightFormat save_path_format(const std::string& path);

/// Replaces the file atomically. A `.bin` file has no room for the metadata.
void save_weights(Model& model, const std::string& path, const Metadata& metadata = {},
                  const SaveOptions& options = {});

bool is_bin(const InputFile& file, const LoadOptions& options);

/// Checks the whole file and then streams it into the model's own storage, so there is no second
/// copy of the weights and a file that is refused changes nothing. It may be a delta.
LoadedWeights load_weights(Model& model, const InputFile& file, const LoadOptions& options = {});
LoadedWeights load_weights(Model& model, const SafetensorsFile& file, const LoadOptions& options);

/// Whether the model's parameters equal the file's tensors of the same names, or for those that it
/// has there, the ones with `prefix` in front.
bool has_weights_of(Model& model, const SafetensorsFile& file, std::string_view prefix = {});

/// Every parameter under its name, as a view in PyTorch's layout.
std::vector<TensorSource> parameter_views(Model& model);

}  // namespace nntrainer
