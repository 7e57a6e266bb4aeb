#pragma once

#include <atomic>
#include <set>

#include "data/preprocessing/preprocessing.h"
#include "data/samples/dataset.h"
#include "model/sample_layout.h"
#include "model/training/fit_options.h"
#include "model/weights/weights.h"

namespace nntrainer {

enum class Ending { kFinished, kStoppedEarly, kCancelled };

struct FitResult {
  Ending ending = Ending::kFinished;
  /// Completed epochs, those from before a checkpoint too.
  std::vector<EpochStats> history{};
  /// Under `keep_best`, the epoch whose weights the model now has; 0 for those it started with.
  std::optional<int64_t> kept_epoch{};
  /// False if it was cancelled before its first step, and so left the weight files alone.
  bool saved = false;
};

/// What samples are opened for. Prediction needs no labels.
enum class Use { kTrain, kEvaluate, kPredict };

/// Those of a model's [train_set], [valid_set] and [test_set]. The last two may be null.
struct Datasets {
  std::shared_ptr<Dataset> train;
  std::shared_ptr<Dataset> valid;
  std::shared_ptr<Dataset> test;
};

/// Gets the outputs for the samples from `first` on. The tensors hold during the call only.
using OutputSink = std::function<void(int64_t first, std::span<const Tensor> outputs)>;

/// Runs a model over datasets, and keeps what belongs with its weights: class names, column
/// statistics and the count of epochs. Only `cancel` may be called while another call runs.
class Trainer {
 public:
  /// The model must outlive the trainer.
  explicit Trainer(Model& model) : model_(model) {}

  Model& model() const { return model_; }
  /// Saved with the weights and replaced by a load. Keys that start with "nntrainer." are ours.
  Metadata& metadata() { return metadata_; }
  /// As `predict` applies it.
  Preprocessing preprocessing() const;
  /// Empty if the labels were numbers.
  std::vector<std::string> class_names() const;
  /// Completed epochs, from which `continue_train` goes on.
  int64_t epoch() const { return epoch_; }
  void set_epoch(int64_t epoch) { epoch_ = epoch; }
  /// Makes `keep_best` the default, as `load` does. For weights that came another way.
  void mark_pretrained() { pretrained_ = true; }

  /// Takes a delta too. Weights that were saved after `add_class` make the head grow again.
  LoadedWeights load(const InputFile& file, const LoadOptions& options = {});
  void save(const std::string& path, const SaveOptions& options = {});
  /// Saves what has changed since whole weights were loaded or made, with a hash of the rest.
  void save_delta(const std::string& path);

  /// Gives the head one more output; see model/head.h. Without a name, the class is its number.
  /// References into the model's network and settings end here.
  void add_class(const std::string& name = {});

  /// Opens the files that a section such as [train_set] names; see `dataset_keys`.
  std::shared_ptr<Dataset> open(const Section& section, Use use) const;
  /// Likewise for the model's own section of that name. Null if it names no file.
  std::shared_ptr<Dataset> open(std::string_view section_name, Use use) const;
  /// For training. The columns of the other tables are found by the names in the training table.
  Datasets open_all() const;

  /// `valid` may be null. The model's [train_set] says how samples are split and preprocessed,
  /// wherever they come from. Throws `Code::kDiverged` without saving the step that failed.
  FitResult fit(Dataset& train, Dataset* valid, const FitOptions& options);
  /// A `batch_size` of 0 is the model's. Both give nothing if they were cancelled.
  std::optional<Scores> evaluate(Dataset& samples, int64_t batch_size = 0);
  /// Gives the number of samples.
  std::optional<int64_t> predict(Dataset& samples, const OutputSink& sink, int64_t batch_size = 0);

  /// One step on samples that are preprocessed as in `fit`. Returns the loss before the update.
  float train_step(const Batch& samples);

  /// Ends the running call after its current batch, or else the next call before its first.
  /// `fit` saves first. Safe from any thread and from a signal handler.
  void cancel() { cancelled_ = true; }
  /// Forgets a `cancel` that no call has acted on.
  void clear_cancel() { cancelled_ = false; }

 private:
  LoadedWeights load_safetensors(const SafetensorsFile& file, const LoadOptions& options);
  void check_delta_path(const std::string& path) const;

  Model& model_;
  Metadata metadata_;
  std::string base_path_;          // of the whole weights that were loaded last
  std::set<std::string> changed_;  // since then, by deltas and `fit`
  int64_t epoch_ = 0;
  bool pretrained_ = false;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace nntrainer
