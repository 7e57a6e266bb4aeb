/// @file
/// The model of the C++ API.
#pragma once

#include <dataset.h>
#include <layer.h>
#include <optimizer.h>

#include <iosfwd>

#include "base/system/file.h"
#include "data/samples/batch.h"
#include "formats/tensor_file.h"
#include "model/generation.h"
#include "model/training/fit_options.h"
#include "tensor/tensor_dim.h"

namespace ml::train {

enum class ModelType { NEURAL_NET };

/// As `ml_train_model_format_e`.
enum ModelFormat : int {
  MODEL_FORMAT_BIN = ML_TRAIN_MODEL_FORMAT_BIN,
  MODEL_FORMAT_INI = ML_TRAIN_MODEL_FORMAT_INI,
  MODEL_FORMAT_INI_WITH_BIN = ML_TRAIN_MODEL_FORMAT_INI_WITH_BIN,
  MODEL_FORMAT_ONNX = ML_TRAIN_MODEL_FORMAT_ONNX,
};

/// Of the last epoch, or of the pass over the test samples.
struct RunStats {
  float accuracy = 0;  ///< In percent. NaN where there is none, as for a regression.
  float loss = 0;
  unsigned int max_epoch = 0;
  unsigned int epoch_idx = 0;  ///< From 1.
};

/// Of an input, label or output of one sample, or of a stored tensor.
struct TensorInfo {
  std::string name;
  nntrainer::Shape shape;  ///< An extent that the samples decide is -1.
};

/// Thrown by scoring and prediction that `Model::cancel` ended.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("cancelled") {}
};

/// It is put together or loaded, then compiled, then run, saved and loaded any number of times.
///
/// Use it from one thread at a time, except for `cancel`, `pause` and `resume`. While it runs, its
/// callbacks may describe it and read its tensors.
class Model {
 public:
  Model();
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model();

  // Before compiling.

  /// Fills an empty model from an .ini, .onnx, .tflite or .gguf file, or a Hugging Face folder.
  int loadFromConfig(const std::string& path);
  /// Fills an empty model from the text of an INI file, whose paths start from `directory`.
  void loadFromString(const std::string& ini, const std::string& directory = {});
  /// Appends. A layer without a name gets its type's name and a number.
  int addLayer(std::shared_ptr<Layer> layer);
  /// Checks and builds everything, and loads the file that the key `weights` names.
  /// @param mode `TRAIN` needs an optimizer. The model can predict in any mode.
  int compile(ExecutionMode mode = ExecutionMode::TRAIN);
  /// Throws unless the model is compiled. There is nothing more to do.
  int initialize(ExecutionMode mode = ExecutionMode::TRAIN);
  bool isCompiled() const;
  /// True in its own callbacks.
  bool isRunning() const;

  // Before or after. A change that is refused leaves the model as it was.

  /// Sets keys of [model].
  void setProperty(const Properties& properties);
  /// Sets a key of any section. An empty value restores the default.
  void set(const std::string& section, const std::string& key, const std::string& value);
  int setOptimizer(std::shared_ptr<Optimizer> optimizer);
  /// Replaces the source for that mode, also one that the model's file names. Null leaves none.
  int setDataset(DatasetModeType mode, std::shared_ptr<Dataset> dataset);
  /// The same for all three modes at once.
  void setDatasets(const std::array<std::shared_ptr<Dataset>, 3>& datasets);
  /// Finds a layer by its name, in any case.
  int getLayer(const char* name, std::shared_ptr<Layer>* layer) const;
  const std::vector<std::shared_ptr<Layer>>& getLayers() const;
  /// For people to read. Shapes appear once the model is compiled.
  void summarize(std::ostream& out, ml_train_summary_type_e verbosity) const;

  // Running.

  /// Sets keys of [model], but refuses those that shape the graph.
  void setRunProperty(const Properties& properties);
  /// Trains on the model's datasets, and then scores any test samples.
  /// @param properties As for `setRunProperty`. They persist.
  /// @param stop_cb Asked after each step, with `stop_data`. True ends the run.
  /// @param epoch_cb Called after each epoch, with `epoch_data`.
  int train(const Properties& properties = {}, const std::function<bool(void*)>& stop_cb = {},
            void* stop_data = nullptr, const std::function<void(void*)>& epoch_cb = {},
            void* epoch_data = nullptr);
  /// The same with progress, and a result that says how the run ended.
  /// @param train Null for the model's own.
  /// @param valid Null for none or, if `train` is null too, the model's own.
  nntrainer::FitResult fit(Dataset* train, Dataset* valid,
                           const std::function<void(const nntrainer::Progress&)>& on_step = {},
                           const std::function<void(const nntrainer::EpochStats&)>& on_epoch = {});
  /// Takes all the samples as one batch, and returns the loss before the update.
  float trainStep(Dataset& samples);
  float trainStep(const nntrainer::Batch& samples) {
    Dataset given(samples);
    return trainStep(given);
  }
  /// @param samples Null for the model's test samples, or if it has none, its validation samples.
  nntrainer::Scores evaluate(Dataset* samples = nullptr);
  /// The outputs for samples of any kind but a generator's, with the classes that they pick.
  nntrainer::Answers answer(Dataset& samples);
  /// Each output for any number of samples.
  std::vector<nntrainer::Tensor> predict(const nntrainer::Batch& samples);
  /// The same into the caller's memory, which has exactly the size of each output.
  void predict(const nntrainer::Batch& samples, const std::vector<std::span<float>>& outputs);
  /// The shapes that `predict` gives.
  std::vector<nntrainer::Shape> predictionShapes(const nntrainer::Batch& samples);
  /// NNTrainer's form of `predict`. The buffers hold until the next call.
  /// @param labels If given, `getLoss` is then the loss on them.
  std::vector<float*> inference(unsigned int batch, const std::vector<float*>& inputs,
                                const std::vector<float*>& labels = {});
  /// A language model's next turn, by keys of [model] such as `temperature` and `max_tokens`.
  /// @param on_token Gets each token with its text, and ends the answer by returning false.
  nntrainer::Generation generate(const std::vector<nntrainer::Message>& messages,
                                 const nntrainer::TokenSink& on_token = {});
  /// Gives each sample of a file as a language model would train on it.
  void tokenize(const std::string& path, const nntrainer::SampleSink& on_sample);
  /// Ends the call that is running after its current batch. Later calls are not affected.
  /// It also ends a pause.
  void cancel();
  /// Makes training, now or later, wait before its next step until `resume`. Meanwhile any
  /// checkpoint is current, and memory is released.
  void pause();
  void resume();
  /// Frees all but the weights and the optimizer's state. The next call makes what it needs again.
  void releaseMemory();
  /// As the tool's `check`.
  nntrainer::MemoryPlan plan();

  // Files.

  /// As `ml_train_model_save`.
  void save(const std::string& path, ModelFormat format = MODEL_FORMAT_BIN);
  /// As `ml_train_model_load`.
  void load(const std::string& path, ModelFormat format = MODEL_FORMAT_BIN);
  /// To a .safetensors or .bin file, which is replaced whole or not at all.
  void saveWeights(const std::string& path);
  /// Likewise, with the optimizer's state and the counters.
  void saveCheckpoint(const std::string& path);
  /// Only what has changed since whole weights were loaded or made, with a hash of the rest.
  void saveDelta(const std::string& path);
  /// Takes any of those. Weights that were saved after `addClass` make the head grow again.
  /// @param partial Loads the tensors whose names and shapes match, and leaves the others.
  void loadWeights(const nntrainer::InputFile& file, bool partial = false);
  /// The same by a path, which may also be a PEFT folder.
  void loadWeights(const std::string& path, bool partial = false);
  /// As the tool's `export`: the name tells the format.
  void exportTo(const std::string& path, const nntrainer::ExportOptions& options = {});

  // What a compiled model has.

  /// With the model's batch size.
  std::vector<TensorDim> getInputDimension() const;
  std::vector<TensorDim> getOutputDimension() const;
  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& labels() const;
  const std::vector<TensorInfo>& outputs() const;
  /// Every stored tensor, with the name and shape that it has in a .safetensors file.
  const std::vector<TensorInfo>& tensors() const;
  /// Those that training changes, moving statistics included.
  const std::vector<TensorInfo>& trainedTensors() const;
  /// Empty unless training saw labels that were names.
  std::vector<std::string> classNames() const;
  /// For samples in memory whose columns have names: the position among them of each column that
  /// the model takes. Weights that know no columns take them all, in the order given.
  /// @param training Makes the next training store the names with such weights.
  std::vector<size_t> matchColumns(nntrainer::Columns which, const std::vector<std::string>& names,
                                   bool training = false);

  /// Gives the head one more output, and leaves the logits of the others as they are.
  /// @param name Empty for a class that goes by its number.
  void addClass(const std::string& name = {});

  /// Copies a stored tensor, in its .safetensors layout, into exactly as many floats.
  void getTensor(const std::string& name, std::span<float> values);
  /// The reverse. The values must be finite.
  void setTensor(const std::string& name, std::span<const float> values);
  /// Copies of a layer's weights, with NNTrainer's names and layouts: "fc:weight".
  std::vector<nntrainer::NamedTensor> getWeights(const std::string& layer_name);

  /// Of the last batch that was trained on or given to `inference` with labels.
  float getLoss() const;
  float getTrainingLoss() const { return getTrainingStats().loss; }
  float getValidationLoss() const { return getValidStats().loss; }
  /// Completed epochs.
  unsigned int getCurrentEpoch() const;
  RunStats getTrainingStats() const;
  RunStats getValidStats() const;
  RunStats getTestStats() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// @param properties Keys of [model].
inline std::unique_ptr<Model> createModel([[maybe_unused]] ModelType type = ModelType::NEURAL_NET,
                                          const Properties& properties = {}) {
  auto model = std::make_unique<Model>();
  model->setProperty(properties);
  return model;
}

}  // namespace ml::train
