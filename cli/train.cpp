#include <csignal>

#include "base/json.h"
#include "output.h"
#include "progress.h"
#include "session.h"

namespace nntrainer::cli {
namespace {

constexpr int kSignalStatusBase = 128;  // as in a shell

std::atomic<Trainer*> interruptible = nullptr;
std::atomic<int> caught_signal = 0;

/// While it lives, SIGINT and SIGTERM cancel the trainer, which finishes its step and saves.
class SignalScope {
 public:
  explicit SignalScope(Trainer& trainer) {
    interruptible = &trainer;
    handle_with([](int number) {
      caught_signal = number;
      if (Trainer* running = interruptible) running->cancel();
    });
  }
  ~SignalScope() {
    handle_with(SIG_DFL);
    interruptible = nullptr;
  }
  SignalScope(const SignalScope&) = delete;
  SignalScope& operator=(const SignalScope&) = delete;

 private:
  static void handle_with(void (*handler)(int)) {
    for (const int number : {SIGINT, SIGTERM}) std::signal(number, handler);
  }
};

std::string starting_weights(const Model& model, const FitOptions& options) {
  const bool continues =
      options.continue_train && !options.save_path.empty() && path_exists(options.save_path);
  return continues && !model.settings().has("weights") ? options.save_path
                                                       : weights_path(model, false);
}

void print_epoch(const EpochStats& stats, int64_t epochs, bool json) {
  if (json) {
    JsonObject line;
    line.add("epoch", stats.epoch).add("loss", stats.loss);
    if (stats.valid_loss)
      line.add("valid_loss", *stats.valid_loss).add("valid_accuracy", *stats.valid_accuracy);
    return print(line);
  }
  print("epoch ", stats.epoch, "/", epochs, "  loss ", brief(stats.loss),
        stats.valid_loss ? cat("  valid loss ", brief(*stats.valid_loss)) : "",
        stats.classifies ? cat("  valid accuracy ", percent(*stats.valid_accuracy)) : "");
}

void report_ending(const FitResult& result, const FitOptions& options) {
  if (result.ending == Ending::kCancelled)
    note("interrupted", options.checkpoint.empty() ? "" : "; the same command resumes the run");
  if (result.ending == Ending::kStoppedEarly)
    note("stopped early: no lower validation loss in ", options.patience, " epochs");
  if (result.kept_epoch == 0)
    note("kept the starting weights: no epoch had a lower validation loss");
  if (result.kept_epoch > 0)
    note("kept the weights of epoch ", *result.kept_epoch, ", with the lowest validation loss");
  if (result.saved && !options.save.empty()) note("saved ", options.save);
  if (result.saved && !options.save_delta.empty()) note("saved ", options.save_delta);
}

void report_test(const Scores& scores, bool json) {
  const std::string line =
      cat("test loss ", brief(scores.loss),
          scores.classifies ? cat("  test accuracy ", percent(scores.accuracy)) : "");
  // With --json, each line of results is an epoch.
  json ? note(line) : print(line);
}

int train(const Arguments& arguments) {
  Model model(describe(arguments));
  Trainer trainer(model);
  const bool json = arguments.has("--json");
  FitOptions options = fit_options(model.description());
  plan_ahead(model, Task::kTrain);
  if (const std::string path = starting_weights(model, options); !path.empty())
    load_weights_from(trainer, path, options.continue_train);
  load_delta(trainer);
  if (arguments.has("--add-class")) {
    for (const std::string& name : arguments.given.at("--add-class")) trainer.add_class(name);
  }
  const Datasets samples = trainer.open_all();
  if (options.save.empty() && options.save_delta.empty() && options.save_path.empty() &&
      options.save_best_path.empty() && options.checkpoint.empty())
    note("warning: the weights will not be saved; give --save or --checkpoint to keep them");

  ProgressBar bar;
  options.on_step = [&](const Progress& progress) { bar.update(progress); };
  options.on_epoch = [&](const EpochStats& stats) { print_epoch(stats, options.epochs, json); };
  const FitResult result = [&] {
    const SignalScope signals(trainer);
    return trainer.fit(*samples.train, samples.valid.get(), options);
  }();
  report_ending(result, options);
  if (result.ending == Ending::kCancelled) return kSignalStatusBase + caught_signal;
  if (samples.test && caught_signal == 0) report_test(*trainer.evaluate(*samples.test), json);
  return kDone;
}

}  // namespace

Command train_command() {
  const Options own = {
      {"--valid", "FILE", "Samples to score after each epoch", Kind::kText, "valid_set.path", true},
      {"--valid-labels", "FILE", "Their labels", Kind::kText, "valid_set.labels", true},
      {"--valid-split", "SHARE", "Validates on this share of the samples instead", Kind::kFraction,
       "train_set.valid_split"},
      {"--epochs", "N", "Passes over the samples, counting those of a checkpoint", Kind::kCount,
       "model.epochs"},
      {"--save", "FILE", "Writes the trained weights: .safetensors or .bin", Kind::kText,
       "model.save"},
      {"--save-delta", "FILE", "Writes only what has trained, tied to the rest by a hash",
       Kind::kText, "model.save_delta"},
      {.name = "--add-class",
       .value = "NAME",
       .help = "Gives the loaded head one more output",
       .repeats = true},
      {"--checkpoint", "FILE", "Resumes from this file if it exists, and keeps it current",
       Kind::kText, "model.checkpoint"},
      {"--checkpoint-every", "STEPS", "Also writes the checkpoint within epochs", Kind::kCount,
       "model.checkpoint_every"},
      {"--patience", "N", "Stops after N epochs without a lower validation loss", Kind::kCount,
       "model.patience"},
      {"--keep-best", "", "Ends on the weights with the lowest validation loss", Kind::kFlag,
       "model.keep_best"},
      {"--plot", "FILE", "Draws loss and accuracy as SVG", Kind::kText, "model.plot"},
  };
  return {"train", "Trains a model", data_options("train_set") + own + weight_options(), train};
}

}  // namespace nntrainer::cli
