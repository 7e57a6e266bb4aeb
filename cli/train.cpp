#include <array>
#include <cmath>
#include <csignal>

#include "base/json.h"
#include "command.h"
#include "model/session/session.h"
#include "output.h"
#include "progress.h"

namespace nntrainer::cli {
namespace {

constexpr int kSignalStatusBase = 128;  // as in a shell

std::atomic<Trainer*> interruptible = nullptr;
std::atomic<int> caught_signal = 0;

/// While it lives, SIGINT, SIGTERM and SIGHUP cancel the trainer, which finishes its step and
/// saves.
class SignalScope {
 public:
  explicit SignalScope(Trainer& trainer) {
    interruptible = &trainer;
    for (const int number : kSignals) {
      // As under nohup, a hangup that was to be ignored stays so.
      if (std::signal(number, cancel) == SIG_IGN && number == SIGHUP) std::signal(number, SIG_IGN);
    }
  }
  ~SignalScope() {
    for (const int number : kSignals) {
      if (std::signal(number, SIG_DFL) == SIG_IGN) std::signal(number, SIG_IGN);
    }
    interruptible = nullptr;
  }
  SignalScope(const SignalScope&) = delete;
  SignalScope& operator=(const SignalScope&) = delete;

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};

  static void cancel(int number) {
    caught_signal = number;
    if (Trainer* running = interruptible) running->cancel();
  }
};

void print_epoch(const EpochStats& stats, int64_t epochs, bool json) {
  if (json) {
    JsonObject line;
    line.add("epoch", stats.epoch).add("loss", stats.loss);
    if (stats.valid_loss) line.add("valid_loss", *stats.valid_loss);
    if (stats.valid_loss && !std::isnan(*stats.valid_accuracy))
      line.add("valid_accuracy", *stats.valid_accuracy);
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
  for (const std::string& path : result.files) note("saved ", path);
}

void report_test(const Scores& scores, bool json) {
  const std::string line =
      cat("test loss ", brief(scores.loss),
          scores.classifies ? cat("  test accuracy ", percent(scores.accuracy)) : "");
  // With --json, each line of results is an epoch.
  json ? note(line) : print(line);
}

int train(const Arguments& arguments) {
  Session session(describe(arguments));
  Trainer& trainer = session.trainer();
  const bool json = arguments.has("--json");
  FitOptions options = fit_options(session.model().description());
  session.plan_ahead(Task::kTrain);
  session.load_for_training();
  session.check_destinations(options);
  if (arguments.has("--add-class")) {
    for (const std::string& name : arguments.given.at("--add-class")) trainer.add_class(name);
  }
  const Datasets samples = session.open_all();
  if (weight_destinations(options).empty())
    note("warning: the weights will not be saved; give --save or --checkpoint to keep them");

  ProgressBar bar;
  options.on_step = [&](const Progress& progress) { bar.update(progress); };
  options.on_epoch = [&](const EpochStats& stats) { print_epoch(stats, options.epochs, json); };
  const FitResult result = [&] {
    const SignalScope signals(trainer);
    return session.fit(*samples.train, samples.valid.get(), options);
  }();
  report_ending(result, options);
  if (result.ending == Ending::kCancelled) return kSignalStatusBase + caught_signal;
  if (samples.test && caught_signal == 0) report_test(*session.evaluate(*samples.test), json);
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
  return {"train", "Trains a model",
          data_options("train_set") + own + text_options() + weight_options(), train};
}

}  // namespace nntrainer::cli
