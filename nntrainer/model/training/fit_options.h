#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/keys/properties.h"
#include "model/training/scores.h"

namespace nntrainer {

/// Where a run stands after a step.
struct Progress {
  int64_t epoch;  // from 1
  int64_t epochs;
  int64_t step;           // completed, over all epochs
  int64_t samples;        // done in this epoch
  int64_t epoch_samples;  // kUnknown for a stream
  double batch_loss;
  double loss;         // the mean of this epoch's batches so far
  int64_t tokens = 0;  // that a language model has read in this step
};

struct EpochStats {
  int64_t epoch;  // from 1
  double loss;    // the mean of the batches' losses, each taken before its update
  std::optional<double> valid_loss{};
  std::optional<double> valid_accuracy{};  // 0 to 1; there whenever the loss is; NaN for text
  bool classifies = false;                 // see Scores
};

enum class Ending { kFinished, kStoppedEarly, kCancelled };

struct FitResult {
  Ending ending = Ending::kFinished;
  /// Completed epochs, those from before a checkpoint too.
  std::vector<EpochStats> history{};
  /// Under `keep_best`, the epoch whose weights the model now has; 0 for those it started with.
  std::optional<int64_t> kept_epoch{};
  /// False if it was cancelled before its first step, and so left the weight files alone.
  bool saved = false;
  /// The files that got the final weights, whole or as a delta.
  std::vector<std::string> files{};
};

/// The fields that are not callbacks are the keys of [model] with the same names.
/// An empty path or a zero turns a thing off.
struct FitOptions {
  int64_t epochs = 1;
  int64_t batch_size = 1;
  bool continue_train = false;
  std::string checkpoint{};
  int64_t checkpoint_every = 0;
  std::string save{};
  std::string save_delta{};
  std::string save_path{};
  std::string save_best_path{};
  std::string plot{};
  int64_t patience = 0;
  std::optional<bool> keep_best{};
  bool cache_features = true;

  // Called on the thread that trains. They may cancel, and what they throw ends the run.
  std::function<void(const Progress&)> on_step{};
  std::function<void(const EpochStats&)> on_epoch{};
};

/// The files that get weights in any form.
std::vector<std::string> weight_destinations(const FitOptions& options);
/// Those among them that have NNTrainer's format.
std::vector<std::string> bin_destinations(const FitOptions& options);

/// Reads the [model] section.
FitOptions fit_options(const Description& description);

}  // namespace nntrainer
