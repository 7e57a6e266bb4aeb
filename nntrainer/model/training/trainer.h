#pragma once

#include <atomic>
#include <set>

#include "model/generation.h"
#include "model/sample_layout.h"
#include "model/training/fit_options.h"
#include "model/training/passes.h"
#include "model/training/preparation.h"
#include "model/weights/weights.h"

namespace nntrainer {

class Checkpoint;

/// Throws unless the model is one, with `job` in the message.
const LanguageModel& language_of(const Model& model, std::string_view job);

/// Runs a model over datasets, and keeps what belongs with its weights: their meaning, where they
/// came from and the count of epochs. Which files it may use is for a Session to say.
/// References into the model's network and settings end at each call that loads or trains,
/// and under `reject` at each that answers.
/// Only `cancel`, `pause` and `resume` may be called while another call runs.
class Trainer {
 public:
  /// The model must outlive the trainer.
  explicit Trainer(Model& model);

  Model& model() const { return model_; }
  const Meaning& meaning() const { return meaning_; }
  void set_statistics(StoredStatistics statistics) { meaning_.statistics = std::move(statistics); }
  /// Gives the model the statistics that `reject` needs, or throws if the weights have none.
  void settle_rejection();
  /// The application's own: saved with the weights and replaced by a load.
  Metadata& metadata() { return meaning_.others; }
  /// As `predict` applies it.
  Preprocessing preprocessing() const;
  /// For stored weights that came with the model. The model file may still add to it.
  void assume(Preprocessing preprocessing) { meaning_.preprocessing = std::move(preprocessing); }
  /// Empty if the labels were numbers.
  std::vector<std::string> class_names() const;
  /// Completed epochs, from which `continue_train` goes on.
  int64_t epoch() const { return epoch_; }
  void set_epoch(int64_t epoch) { epoch_ = epoch; }
  /// The parameters that were neither loaded, set nor trained, and so have their seeded values.
  const std::set<std::string>& initial() const { return initial_; }

  /// The storage of a parameter, for a caller that replaces all of it.
  const Tensor& tensor_to_set(const std::string& name);
  /// Where each input or label column stands among the `given` ones, which are those of samples in
  /// memory. If the weights know no columns, that is the given order, and with `learn` they keep
  /// the names.
  std::vector<size_t> match_columns(Columns which, const std::vector<std::string>& given,
                                    bool learn);

  /// Takes a delta too. Weights that were saved after `add_class` make the head grow again.
  LoadedWeights load(const InputFile& file, const LoadOptions& options = {});
  void save(const std::string& path, const SaveOptions& options = {});
  /// Saves what has changed since whole weights were loaded or made, with a hash of the rest.
  void save_delta(const std::string& path);

  /// Gives the head one more output; see model/head.h. Without a name, the class is its number.
  void add_class(const std::string& name = {});

  /// `valid` may be null. The model's [train_set] says how samples are split and preprocessed,
  /// wherever they come from. Throws `Code::kDiverged` without saving the step that failed.
  FitResult fit(Dataset& train, Dataset* valid, const FitOptions& options);
  /// A `batch_size` of 0 is the model's. Both give nothing if they were cancelled.
  std::optional<Scores> evaluate(Dataset& samples, int64_t batch_size = 0);
  /// Gives the number of samples.
  /// `answered` gets what it made of the samples, such as windows, which must not outlive them.
  std::optional<int64_t> predict(Dataset& samples, const OutputSink& sink, int64_t batch_size = 0,
                                 DatasetPtr* answered = nullptr);

  /// One step on samples that are preprocessed as in `fit`. Returns the loss before the update.
  float train_step(Dataset& samples);

  /// A language model's next turn, by the keys of [model] such as `temperature`.
  Generation generate(std::span<const Message> messages, const TokenSink& sink);

  /// Ends the running call after its current batch, or else the next call before its first.
  /// `fit` saves first. Safe from any thread and from a signal handler.
  void cancel() { cancelled_ = true; }
  /// Forgets a `cancel` that no call has acted on.
  void clear_cancel() { cancelled_ = false; }
  /// Makes `fit`, now or later, wait before its next step, with any checkpoint current and its
  /// memory released. It sees a `cancel` once it is resumed.
  void pause() { paused_ = true; }
  bool is_paused() const { return paused_; }
  // Not inline: libstdc++ counts the waiters in each library, so another's call would wake nobody.
  void resume();
  void wait_for_resume() const;

 private:
  /// `grown` is the model that the file is for, if that is not this one.
  LoadedWeights load_safetensors(const SafetensorsFile& file, const LoadOptions& options,
                                 std::optional<Model> grown = {});
  LoadedWeights load_adapters(const SafetensorsFile& file, const LoadOptions& options);
  /// Nothing if the model has those already.
  std::optional<Model> measured_model(Measurements measurements) const;
  bool can_learn_ranges() const;
  std::string run_starts(const Checkpoint* checkpoint);
  void begin_training(Meaning meaning);

  Model& model_;
  Meaning meaning_;
  std::map<Columns, std::vector<std::string>> given_columns_;  // for the next training to record
  std::set<std::string> initial_;
  std::set<std::string> changed_;  // since whole weights were loaded
  std::string run_starts_;         // of the checkpointed run that the weights come from, if any
  int64_t epoch_ = 0;
  bool pretrained_ = false;  // by a load or `tensor_to_set`
  std::atomic<bool> cancelled_ = false;
  std::atomic<bool> paused_ = false;
};

}  // namespace nntrainer
