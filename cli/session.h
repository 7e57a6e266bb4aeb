#pragma once

#include "command.h"
#include "model/training/trainer.h"

namespace nntrainer::cli {

/// The file that `--weights` names or, if `or_saved`, an existing one that training wrote.
/// Empty if there is none.
std::string weights_path(const Model& model, bool or_saved);

/// So that a model that cannot do the task, or not within its budget, is refused before a file is
/// read.
void plan_ahead(Model& model, Task task);

void load_weights_from(Trainer& trainer, const std::string& path, bool training_state);
/// Returns whether `--delta` names one.
bool load_delta(Trainer& trainer);
/// Those that the options name or training saved. Returns false if the model has only initial ones.
bool load_any_weights(Trainer& trainer);
/// For a command whose results mean nothing without trained weights.
void load_trained_weights(Trainer& trainer);

/// Those of `--data`, or else of the model's [test_set] or [valid_set].
std::shared_ptr<Dataset> open_test_samples(const Trainer& trainer, Use use);

/// Throws if `path` cannot be written, or is a file of samples that the command reads.
void require_destination(const Model& model, const std::string& path);

}  // namespace nntrainer::cli
