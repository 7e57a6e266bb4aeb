#include "model/training/training_run.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/system/log.h"
#include "data/samples/batch_reader.h"
#include "data/samples/sections.h"
#include "formats/curves.h"
#include "model/training/passes.h"
#include "model/weights/bin_weights.h"
#include "model/weights/delta.h"

namespace nntrainer {
namespace {

void check_formats(const Model& model, const FitOptions& options) {
  if (!options.save.empty()) weight_format(options.save);
  if (!options.save_delta.empty()) check_delta_path(options.save_delta);
  if (!bin_destinations(options).empty()) check_bin_supported(model);
  if (options.continue_train && !options.save_path.empty() &&
      save_path_format(options.save_path) == WeightFormat::kBin && !bin_holds_optimizer(model)) {
    throw invalid(
        "a .bin file has no room for this optimizer's state, which continue_train needs; ",
        "end the name in .safetensors")
        .at(options.save_path);
  }
  if (!options.plot.empty() && extension_of(options.plot) != ".svg")
    throw invalid("the plot is drawn as SVG; end its name in .svg").at(options.plot);
}

/// NAME.interrupted.EXTENSION, with a number if that is taken.
std::string free_name_beside(const std::filesystem::path& path) {
  for (int number = 1;; ++number) {
    std::string name = std::filesystem::path(path).replace_extension(
        cat(".interrupted", number > 1 ? cat("-", number) : "", path.extension().string()));
    if (!path_exists(name)) return name;
  }
}

std::string draw_history(const RunState& state) {
  Curve loss{"training", "#1f6fb5"};
  Curve valid_loss{"validation", "#d4610b"};
  Curve accuracy = valid_loss;
  const auto add = [](Curve& curve, int64_t epoch, std::optional<double> value, double scale) {
    if (value && std::isfinite(*value)) curve.points.emplace_back(epoch, *value * scale);
  };
  const auto add_validation = [&](const EpochStats& stats) {
    add(valid_loss, stats.epoch, stats.valid_loss, 1);
    if (stats.classifies) add(accuracy, stats.epoch, stats.valid_accuracy, 100);
  };
  if (state.start) add_validation(*state.start);
  for (const EpochStats& stats : state.history) {
    add(loss, stats.epoch, stats.loss, 1);
    add_validation(stats);
  }
  return draw_charts({{"loss", {valid_loss, loss}}, {"accuracy (%)", {accuracy}}});
}

}  // namespace

void check_fit_options(const Model& model, const FitOptions& options, bool validates) {
  if (options.epochs < 1 || options.batch_size < 1)
    throw invalid("epochs and batch_size must be 1 or more");
  const std::string_view needs_scores = options.patience > 0                ? "patience"
                                        : options.keep_best.value_or(false) ? "keep_best"
                                        : !options.save_best_path.empty()   ? "save_best_path"
                                                                            : "";
  if (!validates && !needs_scores.empty()) {
    throw invalid(needs_scores,
                  " needs validation samples; give --valid or a [valid_set], or set valid_split");
  }
  if (options.checkpoint_every > 0 && options.checkpoint.empty())
    throw invalid("checkpoint_every needs a checkpoint; name one");
  check_formats(model, options);
}

TrainingRun::TrainingRun(Trainer& trainer, const FitOptions& options, RunIdentity identity,
                         bool keep_best, const std::atomic<bool>& cancelled)
    : trainer_(trainer),
      model_(trainer.model()),
      options_(options),
      cancelled_(cancelled),
      identity_(std::move(identity)),
      start_statistics_(trainer.meaning().statistics),
      state_{.epoch = trainer.epoch()} {
  if (keep_best) best_weights_.emplace(model_);
}

void TrainingRun::resume(const Checkpoint& checkpoint, const Dataset& train) {
  state_ = checkpoint.resume(model_, best_weights_ ? &*best_weights_ : nullptr);
  trainer_.set_epoch(state_.epoch);
  const int64_t size = train.size();
  if (size != kUnknown && !state_.trained && state_.samples >= size)
    throw invalid("the checkpoint's position is damaged").at(options_.checkpoint);
  if (state_.start) rank(*state_.start);
  for (const EpochStats& stats : state_.history) rank(stats);
  log_info("resuming from ", options_.checkpoint, " after ", state_.epoch, " epochs and ",
           model_.step(), " steps");
}

FitResult TrainingRun::run(const Workload& workload) {
  FitResult result;
  const int64_t first_step = model_.step();
  try {
    result.ending = run_epochs(workload);
  } catch (...) {
    if (best_weights_ && lowest_loss_) best_weights_->restore();
    throw;
  }
  if (best_weights_ && lowest_loss_) {
    best_weights_->restore();
    result.kept_epoch = lowest_loss_->epoch;
  }
  if (measure_classes_) measure_classes_();
  // Samples that taught the weights nothing say nothing of their classes either.
  const bool is_unchanged = state_.start && result.kept_epoch == state_.start->epoch;
  if (is_unchanged && (start_statistics_ || !model_.settings().has("reject")))
    trainer_.set_statistics(start_statistics_);
  // A run that was cancelled before it began must not replace earlier results.
  result.saved = result.ending != Ending::kCancelled || model_.step() > first_step;
  if (result.saved) save_results(result);
  result.history = state_.history;
  return result;
}

Ending TrainingRun::run_epochs(const Workload& workload) {
  if (best_weights_ && !(state_.start && lowest_loss_) && !judge_start(workload))
    return Ending::kCancelled;
  if (state_.epoch >= options_.epochs)
    log_info("nothing to train: ", state_.epoch, " of ", options_.epochs,
             " epochs are already done");
  while (state_.epoch < options_.epochs) {
    if (out_of_patience()) return Ending::kStoppedEarly;
    if (!train_pass(workload) || !finish_epoch(workload)) {
      save_checkpoint_if_asked();
      return Ending::kCancelled;
    }
  }
  return Ending::kFinished;
}

bool TrainingRun::judge_start(const Workload& workload) {
  const std::optional<Scores> scores =
      score(workload.model, *workload.valid, options_.batch_size, cancelled_);
  if (!scores) return false;
  best_weights_->capture();
  state_.start = {state_.epoch, 0, std::isfinite(scores->loss) ? scores->loss : HUGE_VAL,
                  scores->accuracy, scores->classifies};
  rank(*state_.start);
  save_with_state(options_.save_best_path);
  return true;
}

bool TrainingRun::train_pass(const Workload& workload) {
  if (state_.trained) return true;
  std::optional<Random> shuffle;
  if (data_section(model_.description(), "train_set").flag("shuffle"))
    shuffle = Random(model_.settings().integer("seed")).fork("order").fork(state_.epoch);
  BatchReader in_order(*workload.train, options_.batch_size,
                       least_last_batch(model_, options_.batch_size));
  if (workload.model.network().can_trim()) in_order.trim();
  if (measure_classes_) trainer_.set_statistics(nullptr);
  in_order.start(state_.samples, shuffle);
  Batches reader = batches_for(model_, std::move(in_order));
  while (!state_.trained) {
    if (trainer_.is_paused() && !cancelled_) {
      save_checkpoint_if_asked();
      workload.model.release_memory();
      trainer_.wait_for_resume();
    }
    if (cancelled_) return false;
    const float loss = take_step(workload.model, reader.next());
    if (!best_weights_) save_path_current_ = false;
    state_.samples = reader.position();
    state_.batches += 1;
    const TokenCounts tokens = workload.model.last_tokens();
    const int64_t weight = model_.network().language ? tokens.scored : 1;
    state_.loss_sum += loss * static_cast<double>(weight);
    state_.loss_weight += weight;
    state_.trained = reader.done();
    if (options_.checkpoint_every > 0 && model_.step() % options_.checkpoint_every == 0 &&
        !state_.trained)
      save_checkpoint_if_asked();
    if (options_.on_step) {
      options_.on_step({state_.epoch + 1, options_.epochs, model_.step(), state_.samples,
                        workload.train->size(), loss, state_.mean_loss(), tokens.read});
    }
  }
  return true;
}

float TrainingRun::take_step(Model& model, const Batch& batch) const {
  try {
    return model.train_step(batch);
  } catch (const Error& error) {
    if (error.code() != Code::kDiverged) throw;
    throw Error(Code::kDiverged, error.what(), " (epoch ", state_.epoch + 1, ", step ",
                model.step() + 1, ", which was not saved)");
  }
}

bool TrainingRun::finish_epoch(const Workload& workload) {
  EpochStats stats{state_.epoch + 1, state_.mean_loss()};
  if (workload.valid) {
    const std::optional<Scores> scores =
        score(workload.model, *workload.valid, options_.batch_size, cancelled_);
    if (!scores) return false;
    if (!std::isfinite(scores->loss)) {
      throw Error(Code::kDiverged, "training diverged in epoch ", stats.epoch,
                  ": the validation loss is ", scores->loss,
                  "; lower the learning rate or standardize the data");
    }
    stats.valid_loss = scores->loss;
    stats.valid_accuracy = scores->accuracy;
    stats.classifies = scores->classifies;
  }
  if (best_weights_ && stats.valid_loss < lowest_loss_->valid_loss) best_weights_->capture();
  rank(stats);
  state_ = {.epoch = stats.epoch, .start = state_.start, .history = std::move(state_.history)};
  state_.history.push_back(stats);
  trainer_.set_epoch(stats.epoch);

  // The checkpoint goes last: a run that dies before it repeats the other files.
  if (!best_weights_ || lowest_loss_->epoch == stats.epoch) {
    save_with_state(options_.save_path);
    save_path_current_ = true;
    save_path_ours_ = true;
  }
  if (most_accurate_ && most_accurate_->epoch == stats.epoch)
    save_with_state(options_.save_best_path);
  save_checkpoint_if_asked();
  if (options_.on_epoch) options_.on_epoch(stats);
  return true;
}

void TrainingRun::rank(const EpochStats& stats) {
  if (!stats.valid_loss) return;
  if (!lowest_loss_ || stats.valid_loss < lowest_loss_->valid_loss) lowest_loss_ = stats;
  // The accuracy of a regression means little.
  const auto merit = [](const EpochStats& each) {
    return std::pair(each.classifies ? *each.valid_accuracy : 0, -*each.valid_loss);
  };
  if (!most_accurate_ || merit(stats) > merit(*most_accurate_)) {
    most_accurate_ = stats;
  }
}

bool TrainingRun::out_of_patience() const {
  return options_.patience > 0 && lowest_loss_ &&
         state_.epoch - lowest_loss_->epoch >= options_.patience;
}

void TrainingRun::save_checkpoint_if_asked() {
  if (options_.checkpoint.empty()) return;
  save_checkpoint(options_.checkpoint, model_, trainer_.meaning().write(model_), identity_, state_,
                  best_weights_ ? &*best_weights_ : nullptr);
}

void TrainingRun::save_with_state(const std::string& path) {
  if (path.empty()) return;
  if (measure_classes_ && !trainer_.meaning().statistics) measure_classes_();
  trainer_.save(path, {save_path_format(path), state_.epoch});
}

void TrainingRun::save_results(FitResult& result) {
  // A run that was cut short may be worse than the result that it would replace.
  const auto destination = [&](const std::string& path) -> std::string {
    std::error_code error;
    if (result.ending != Ending::kCancelled || !std::filesystem::is_regular_file(path, error))
      return path;
    const std::string other = options_.checkpoint.empty() ? free_name_beside(path) : "";
    log_warning("the run did not finish, so ", path, " stays as it was; the new weights are in ",
                other.empty() ? options_.checkpoint : other);
    return other;
  };
  if (const std::string path = destination(options_.save); !path.empty()) {
    trainer_.save(path);
    result.files.push_back(path);
  }
  if (const std::string path = destination(options_.save_delta); !path.empty()) {
    trainer_.save_delta(path);
    result.files.push_back(path);
  }
  if (!save_path_current_) {
    save_with_state(save_path_ours_ || options_.continue_train ? options_.save_path
                                                               : destination(options_.save_path));
  }
  if (!options_.plot.empty()) replace_file(options_.plot, draw_history(state_));
}

}  // namespace nntrainer
