#pragma once

#include <atomic>

#include "data/samples/views.h"
#include "model/training/checkpoint.h"
#include "model/training/trainer.h"

namespace nntrainer {

/// A model, and samples exactly as it takes them.
struct Workload {
  Model& model;
  DatasetPtr train;
  DatasetPtr valid;  // may be null
};

/// Throws what a run with these options would throw about them or its files' formats.
void check_fit_options(const Model& model, const FitOptions& options, bool validates);

/// The loop over epochs and steps, and the files that it keeps current.
class TrainingRun {
 public:
  /// The files hold the trainer's model and metadata, and its count of epochs is kept current.
  TrainingRun(Trainer& trainer, const FitOptions& options, RunIdentity identity, bool keep_best,
              const std::atomic<bool>& cancelled);

  /// Goes on from where the checkpoint was written, in place of the trainer's epoch.
  void resume(const Checkpoint& checkpoint, const Dataset& train);
  /// For features that change as they train: gives the trainer their statistics before a save.
  void measure_classes_with(std::function<void()> measure) {
    measure_classes_ = std::move(measure);
  }
  /// The workload's model is the trainer's, or a variant of it.
  FitResult run(const Workload& workload);
  /// Whether it has resumed or completed a step.
  bool has_begun() const { return state_.batches > 0 || !state_.history.empty(); }

 private:
  Ending run_epochs(const Workload& workload);
  bool judge_start(const Workload& workload);
  bool train_pass(const Workload& workload);
  float take_step(Model& model, const Batch& batch) const;
  bool finish_epoch(const Workload& workload);
  void rank(const EpochStats& stats);
  bool out_of_patience() const;

  void save_checkpoint_if_asked();
  void save_with_state(const std::string& path);
  void save_results(FitResult& result);

  Trainer& trainer_;
  Model& model_;
  const FitOptions& options_;
  const std::atomic<bool>& cancelled_;
  RunIdentity identity_;
  std::function<void()> measure_classes_;
  StoredStatistics start_statistics_;
  RunState state_;
  std::optional<BestWeights> best_weights_;
  std::optional<EpochStats> lowest_loss_;
  std::optional<EpochStats> most_accurate_;
  bool save_path_current_ = false;
  bool save_path_ours_ = false;  // this run has written it
};

}  // namespace nntrainer
