#pragma once

#include "data/preprocessing/sample_request.h"
#include "model/session/files_in_use.h"
#include "model/training/trainer.h"

namespace nntrainer {

/// Those of a model's [train_set], [valid_set] and [test_set]. The last two may be null.
struct Datasets {
  DatasetPtr train;
  DatasetPtr valid;
  DatasetPtr test;
};

/// A model in use, with the policy that the tool and every API share: which weights load, which
/// may answer, and which files may be written. Only `trainer().cancel()` may be called while
/// another call runs.
class Session {
 public:
  /// Reads weights or samples only for an `input_shape` that is left out; see `with_input_shape`.
  explicit Session(Description description, Use use = Use::kTrain);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  Model& model() { return model_; }
  const Model& model() const { return model_; }
  /// For what needs no policy, such as class names and cancelling.
  Trainer& trainer() { return trainer_; }

  /// Refuses a task that the model cannot do, or not within its budget, before a file is read.
  void plan_ahead(Task task);

  /// Loads what the keys `weights` and `delta` name.
  void load_start(bool training_state = true);
  void load_save_path();
  /// The start, or under `continue_train` what earlier runs left in `save_path`.
  void load_for_training();
  /// Loads the weights that a call names, or else those that training the model file leaves.
  /// Throws if any would keep its seeded values, unless that is allowed.
  void load_result(bool allow_initial = false);
  LoadedWeights load(const InputFile& file, const LoadOptions& options = {});
  /// Also takes a PEFT folder.
  LoadedWeights load(const std::string& path, const LoadOptions& options = {});
  /// The storage of a parameter, for a caller that replaces all of it.
  const Tensor& tensor_to_set(const std::string& name);

  /// Opens the files that a section such as [train_set] names; see `dataset_keys`. Their columns
  /// and classes follow those of `train`, the samples that the model is about to learn from.
  DatasetPtr open(const Section& section, Use use, const Dataset* train = nullptr);
  /// Likewise for the model's own section of that name. Null if it names no file.
  DatasetPtr open(std::string_view section_name, Use use, const Dataset* train = nullptr);
  /// Likewise for these files.
  DatasetPtr open(const std::vector<std::string>& paths, const std::vector<std::string>& labels,
                  const Properties& keys, Use use, const Dataset* train);
  /// What `open` asks of a reader.
  SampleRequest request_for(Use use, const Dataset* train);
  /// Keeps outputs from replacing files that the caller reads samples from.
  void note_samples(const std::vector<std::string>& paths);
  /// Reads those files as a language model would train on them.
  void tokenize(const Section& section, const SampleSink& sink);
  /// For training. The columns of the other tables are found by the names in the training table.
  Datasets open_all();

  // As the Trainer's.
  FitResult fit(Dataset& train, Dataset* valid, const FitOptions& options);
  float train_step(Dataset& samples);
  std::optional<Scores> evaluate(Dataset& samples);
  std::optional<int64_t> predict(Dataset& samples, const OutputSink& sink,
                                 DatasetPtr* answered = nullptr);
  void save(const std::string& path, const SaveOptions& options = {});
  void save_delta(const std::string& path);
  Generation generate(std::span<const Message> messages, const TokenSink& sink);
  void export_onnx(const std::string& path, int quantized_bits = 0);
  /// In the format that the name tells: .onnx, .safetensors or .bin, or for a language model, .gguf
  /// or a folder.
  void export_to(const std::string& path, const ExportOptions& options);
  /// Throws what that would throw about its arguments.
  void check_export(const std::string& path, const ExportOptions& options) const;

  /// Throws what `fit` would throw about its destinations.
  void check_destinations(const FitOptions& options) const;
  /// For predictions, plots and exports, which may replace no file that the session uses or names.
  void check_output(const std::string& path) const;

 private:
  std::string path(std::string_view key) const;
  bool is_given_by_call(std::string_view key) const;
  void load_key(std::string_view key, bool training_state);
  /// The key of the existing file that holds the result of training, or empty.
  std::string_view result_key() const;
  void require_answers() const;
  DatasetPtr open(const Section* section, Use use, const Dataset* train);
  Preprocessing preprocessing_after(Use use, const Dataset* train) const;
  std::vector<FileUse> inputs() const;
  void check_against_all(const FileUse& output) const;

  Model model_;
  Trainer trainer_{model_};
  std::vector<FileUse> loaded_;  // since whole weights were
  std::set<std::string> opened_;
  bool chose_weights_ = false;  // the caller has done more than take the model file's start
  bool partly_loaded_ = false;
};

}  // namespace nntrainer
