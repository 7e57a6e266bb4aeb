#include <algorithm>
#include <limits>
#include <utility>

#include "base/numbers.h"
#include "base/system/optional_library.h"
#include "model/session/app_library.h"
#include "model_state.h"

namespace ml::train {
namespace {

using nntrainer::Batch;
using nntrainer::invalid;
using nntrainer::Shape;
using nntrainer::Tensor;
using nntrainer::Use;
using Samples = std::shared_ptr<nntrainer::Dataset>;

constexpr size_t kTrain = ML_TRAIN_DATASET_MODE_TRAIN;
constexpr size_t kValid = ML_TRAIN_DATASET_MODE_VALID;
constexpr size_t kTest = ML_TRAIN_DATASET_MODE_TEST;
constexpr double kNone = std::numeric_limits<double>::quiet_NaN();

/// Marks the model as running, and starts with no cancel pending.
class Running {
 public:
  Running(Compiled& idle, bool& flag) : session(idle.session), flag_(flag) {
    idle.trainer.clear_cancel();
    flag_ = true;
  }
  ~Running() { flag_ = false; }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;

  nntrainer::Session& session;

 private:
  bool& flag_;
};

nntrainer::Section section_for(const Dataset& dataset, Use use) {
  nntrainer::Section section = dataset.section();
  section.name = use == Use::kTrain ? "train_set" : "valid_set";
  return section;
}

const nntrainer::AppLibrary& app_library() {
  return nntrainer::optional_library<nntrainer::AppLibrary>();
}

/// Null for no dataset and for a file. `train` is as for `Session::open`.
Samples from_application(nntrainer::Session& session, Dataset* dataset, Use use,
                         const nntrainer::Dataset* train) {
  if (dataset == nullptr) return nullptr;
  if (dataset->columns() == nullptr)
    return dataset->samples(sample_layout(session.model().network()));
  return app_library().open(session, *dataset->columns(), section_for(*dataset, use), use, train);
}

Samples open(nntrainer::Session& session, Dataset* dataset, Use use,
             const nntrainer::Dataset* train = nullptr) {
  Samples given = from_application(session, dataset, use, train);
  return given || dataset == nullptr ? given : session.open(section_for(*dataset, use), use, train);
}

/// The model's own samples, or null if it has none for that mode.
Samples open_own(nntrainer::Session& session, const Parts& parts, size_t mode,
                 const nntrainer::Dataset* train = nullptr) {
  const Use use = mode == kTrain ? Use::kTrain : Use::kEvaluate;
  Samples given = from_application(session, parts.datasets[mode].get(), use, train);
  return given ? given : session.open(kDataSections[mode], use, train);
}

nntrainer::Datasets open_own(nntrainer::Session& session, const Parts& parts) {
  if (!parts.datasets[kTrain] && parts.data_sections[kTrain]->getProperty("path").empty())
    throw invalid("the model has no samples to train on; give it a dataset");
  nntrainer::Datasets all{
      from_application(session, parts.datasets[kTrain].get(), Use::kTrain, nullptr), {}, {}};
  if (!all.train) all = session.open_all();
  if (!all.valid) all.valid = open_own(session, parts, kValid, all.train.get());
  if (!all.test) all.test = open_own(session, parts, kTest, all.train.get());
  return all;
}

RunStats make_stats(double loss, std::optional<double> accuracy, int64_t epoch, int64_t epochs) {
  return {static_cast<float>(100 * accuracy.value_or(kNone)), static_cast<float>(loss),
          static_cast<unsigned int>(epochs), static_cast<unsigned int>(epoch)};
}

/// The samples of the tensors along their axis 0.
int64_t count_samples(const Batch& samples) {
  return nntrainer::memory_dataset({samples.inputs, {}, samples.doubles})->size();
}

bool is_fixed(const Shape& shape) { return std::ranges::count(shape, nntrainer::kUnknown) == 0; }

/// Rows that are not whole samples, which the key `window` may join.
bool may_make_windows(const Tensor& rows, const Shape& sample) {
  return rows.shape().rank() <= 2 && is_fixed(sample) &&
         rows.count() != rows.shape()[0] * sample.count();
}

Shape with_samples(int64_t count, const Shape& sample) {
  Shape shape = {count};
  for (const int64_t extent : sample) shape.push_back(extent);
  return shape;
}

std::vector<Tensor> borrow(const std::vector<float*>& buffers, const std::vector<TensorInfo>& ports,
                           int64_t count, std::string_view kind) {
  if (buffers.size() != ports.size() || std::ranges::count(buffers, nullptr) > 0)
    throw invalid("the model takes ", ports.size(), " ", kind, ", none of them null");
  std::vector<Tensor> tensors(buffers.size());
  for (size_t k = 0; k < buffers.size(); ++k)
    tensors[k] = Tensor::borrow(buffers[k], with_samples(count, ports[k].shape));
  return tensors;
}

}  // namespace

void copy_as_floats(const Tensor& from, float* to) {
  if (from.dtype() == nntrainer::DType::kF32) return Tensor::borrow(to, from.shape()).assign(from);
  const Tensor dense = from.is_contiguous() ? from : from.clone();
  nntrainer::decode_numbers(nntrainer::NumberFormat::of(from.dtype()), dense.raw(), from.count(),
                            to);
}

void Model::setRunProperty(const Properties& properties) {
  state_->idle();
  for (const nntrainer::Entry& entry : parseProperties(properties)) {
    for (const char* key :
         {"loss", "input_layers", "label_layers", "clip_grad_by_norm", "loss_scale"}) {
      if (entry.key == key) throw invalid(key, " shapes the graph; give it when compiling");
    }
  }
  setProperty(properties);
}

int Model::train(const Properties& properties, const std::function<bool(void*)>& stop_cb,
                 void* stop_data, const std::function<void(void*)>& epoch_cb, void* epoch_data) {
  setRunProperty(properties);
  fit(
      nullptr, nullptr,
      [&](const nntrainer::Progress&) {
        if (stop_cb && stop_cb(stop_data)) cancel();
      },
      [&](const nntrainer::EpochStats&) {
        if (epoch_cb) epoch_cb(epoch_data);
      });
  return ML_ERROR_NONE;
}

nntrainer::FitResult Model::fit(Dataset* train, Dataset* valid,
                                const std::function<void(const nntrainer::Progress&)>& on_step,
                                const std::function<void(const nntrainer::EpochStats&)>& on_epoch) {
  State& state = *state_;
  const Running run(state.idle(), state.running);
  auto [training, validation, test] =
      train != nullptr
          ? nntrainer::Datasets{open(run.session, train, Use::kTrain), nullptr, nullptr}
          : open_own(run.session, state.parts);
  if (valid != nullptr) validation = open(run.session, valid, Use::kEvaluate, training.get());

  nntrainer::FitOptions options = nntrainer::fit_options(run.session.model().description());
  const auto record = [&](const nntrainer::EpochStats& stats) {
    state.training = make_stats(stats.loss, {}, stats.epoch, options.epochs);
    state.validation = make_stats(stats.valid_loss.value_or(kNone), stats.valid_accuracy,
                                  stats.epoch, options.epochs);
  };
  options.on_step = [&](const nntrainer::Progress& progress) {
    state.loss = static_cast<float>(progress.batch_loss);
    if (on_step) on_step(progress);
  };
  options.on_epoch = [&](const nntrainer::EpochStats& stats) {
    record(stats);
    if (on_epoch) on_epoch(stats);
  };
  nntrainer::FitResult result = run.session.fit(*training, validation.get(), options);
  if (!result.history.empty()) record(result.history.back());
  if (!test || result.ending == nntrainer::Ending::kCancelled) return result;
  if (const auto scores = run.session.evaluate(*test)) {
    state.test = make_stats(scores->loss, scores->classifies ? scores->accuracy : kNone,
                            run.session.trainer().epoch(), options.epochs);
  } else {
    result.ending = nntrainer::Ending::kCancelled;
  }
  return result;
}

float Model::trainStep(Dataset& samples) {
  const Running run(state_->idle(), state_->running);
  return state_->loss = run.session.train_step(*open(run.session, &samples, Use::kTrain));
}

nntrainer::Answers Model::answer(Dataset& samples) {
  const Running run(state_->idle(), state_->running);
  std::optional<nntrainer::Answers> answers =
      app_library().answer(run.session, *open(run.session, &samples, Use::kPredict));
  if (!answers) throw Cancelled();
  return std::move(*answers);
}

nntrainer::Scores Model::evaluate(Dataset* samples) {
  const Running run(state_->idle(), state_->running);
  Samples source = open(run.session, samples, Use::kEvaluate);
  for (const size_t mode : {kTest, kValid}) {
    if (!source) source = open_own(run.session, state_->parts, mode);
  }
  if (!source) throw invalid("the model has no test or validation samples; give it some");
  std::optional<nntrainer::Scores> scores = run.session.evaluate(*source);
  if (!scores) throw Cancelled();
  return std::move(*scores);
}

std::vector<Shape> Model::predictionShapes(const Batch& samples) {
  const int64_t count = count_samples(samples);
  const bool windowed = !inputs().empty() && may_make_windows(samples.inputs[0], inputs()[0].shape);
  std::vector<Shape> shapes;
  for (const TensorInfo& output : outputs()) shapes.push_back(with_samples(count, output.shape));
  if (!windowed && std::ranges::all_of(shapes, is_fixed)) return shapes;

  // One sample shows the extents that the samples decide, but only all show how many windows.
  Batch trial{.inputs = {}, .doubles = samples.doubles};
  for (const Tensor& input : samples.inputs)
    trial.inputs.push_back(input.slice(0, 0, windowed ? count : 1));
  const Running run(state_->idle(), state_->running);
  const auto note = [&](int64_t first, std::span<const Tensor> results) {
    for (size_t k = 0; k < results.size(); ++k) {
      shapes[k] = results[k].shape();
      shapes[k][0] = windowed ? first + shapes[k][0] : count;
    }
  };
  if (!run.session.predict(*nntrainer::memory_dataset(trial), note)) throw Cancelled();
  return shapes;
}

void Model::predict(const Batch& samples, const std::vector<std::span<float>>& outputs) {
  const Running run(state_->idle(), state_->running);
  const std::vector<TensorInfo>& ports = this->outputs();
  if (outputs.size() != ports.size())
    throw invalid("there is room for ", outputs.size(), " outputs, but the model has ",
                  ports.size());
  std::vector<size_t> needed(outputs.size());
  const auto store = [&](int64_t /*first*/, std::span<const Tensor> results) {
    for (size_t k = 0; k < results.size(); ++k) {
      const size_t start = std::exchange(needed[k], needed[k] + results[k].count());
      if (needed[k] <= outputs[k].size()) copy_as_floats(results[k], outputs[k].data() + start);
    }
  };
  if (!run.session.predict(*nntrainer::memory_dataset({samples.inputs, {}, samples.doubles}),
                           store))
    throw Cancelled();
  for (size_t k = 0; k < outputs.size(); ++k) {
    if (needed[k] == outputs[k].size()) continue;
    throw invalid("the output ", ports[k].name, " has room for ", outputs[k].size(),
                  " floats, but these samples give ", needed[k]);
  }
}

std::vector<Tensor> Model::predict(const Batch& samples) {
  std::vector<Tensor> results;
  std::vector<std::span<float>> room;
  for (const Shape& shape : predictionShapes(samples)) {
    results.push_back(Tensor::uninitialized(shape));
    room.emplace_back(results.back().data(), shape.count());
  }
  predict(samples, room);
  return results;
}

std::vector<float*> Model::inference(unsigned int batch, const std::vector<float*>& inputs,
                                     const std::vector<float*>& labels) {
  Batch samples{borrow(inputs, this->inputs(), batch, "inputs")};
  if (!labels.empty()) {
    samples.labels = borrow(labels, this->labels(), batch, "labels");
    Dataset labelled(samples);
    state_->loss = static_cast<float>(evaluate(&labelled).loss);
  }
  state_->inference_outputs = predict(samples);
  std::vector<float*> buffers;
  for (const Tensor& output : state_->inference_outputs) buffers.push_back(output.data());
  return buffers;
}

nntrainer::Generation Model::generate(const std::vector<nntrainer::Message>& messages,
                                      const nntrainer::TokenSink& on_token) {
  const Running run(state_->idle(), state_->running);
  nntrainer::Generation result = run.session.generate(messages, on_token);
  if (result.ending == nntrainer::Generation::Ending::kCancelled) throw Cancelled();
  return result;
}

void Model::tokenize(const std::string& path, const nntrainer::SampleSink& on_sample) {
  const Running run(state_->idle(), state_->running);
  run.session.tokenize({"test_set", {{"path", path}}}, on_sample);
}

void Model::cancel() {
  if (nntrainer::Trainer* trainer = state_->cancellable) trainer->cancel();
  resume();
}

void Model::pause() { state_->compiled().trainer.pause(); }

void Model::resume() {
  if (nntrainer::Trainer* trainer = state_->cancellable) trainer->resume();
}

void Model::releaseMemory() { state_->idle().model.release_memory(); }

nntrainer::MemoryPlan Model::plan() { return app_library().plan(state_->idle().model); }

float Model::getLoss() const { return state_->loss; }
unsigned int Model::getCurrentEpoch() const { return state_->compiled().trainer.epoch(); }
RunStats Model::getTrainingStats() const { return state_->training; }
RunStats Model::getValidStats() const { return state_->validation; }
RunStats Model::getTestStats() const { return state_->test; }

}  // namespace ml::train
