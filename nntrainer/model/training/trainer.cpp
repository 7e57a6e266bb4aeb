#include "model/training/trainer.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/system/optional_library.h"
#include "data/samples/batch_reader.h"
#include "data/samples/class_names.h"
#include "layers/class_library.h"
#include "model/head.h"
#include "model/language_model.h"
#include "model/trained.h"
#include "model/training/checkpoint.h"
#include "model/training/class_memory.h"
#include "model/training/feature_cache.h"
#include "model/training/measuring.h"
#include "model/training/training_run.h"
#include "model/weights/delta.h"
#include "optimizers/optimizer.h"

namespace nntrainer {
namespace {

/// Forgets a cancel when the call that it was meant for ends, however that ends.
class CancelScope {
 public:
  explicit CancelScope(std::atomic<bool>& cancelled) : cancelled_(cancelled) {}
  ~CancelScope() { cancelled_ = false; }
  CancelScope(const CancelScope&) = delete;
  CancelScope& operator=(const CancelScope&) = delete;

 private:
  std::atomic<bool>& cancelled_;
};

/// As an ONNX backbone brings them.
bool has_stored_weights(const Model& model) {
  const std::vector<Parameter>& parameters = model.network().parameters;
  return std::any_of(parameters.begin(), parameters.end(),
                     [](const Parameter& p) { return p.stored != nullptr; });
}

/// The weights that `proximal_mu` pulls towards are those with which a run starts.
void set_anchors(Model& model) {
  if (!model.optimizer()->is_proximal()) return;
  for (const Parameter& parameter : model.network().parameters) {
    if (parameter.trainable)
      model.tensor_to_fill(anchor_name(parameter)).assign(model.peek(parameter.name));
  }
}

/// Planning says what the model lacks.
void require_loss(Model& model, Task task, int64_t batch_size) {
  if (!model.network().loss) model.plan(task, batch_size);
}

Meaning::Stored read_meaning(const Metadata& metadata, const std::string& file) {
  try {
    return Meaning::read(metadata);
  } catch (const Error& error) {
    throw error.at(file);
  }
}

/// A new head has new labels, and a new first layer new inputs.
void forget_for_skipped(Meaning::Stored& stored, const Network& network,
                        const std::set<std::string>& skipped) {
  const auto is_new = [&](const std::string& layer) {
    return std::ranges::any_of(network.parameters, [&](const Parameter& parameter) {
      return parameter.layer == layer && skipped.contains(parameter.name) &&
             parameter.name.find("lora_") == std::string::npos;
    });
  };
  Meaning& meaning = stored.meaning;
  meaning.statistics.reset();
  meaning.old_classes = 0;
  if (is_new(network.parameters.front().layer)) stored = {{.others = meaning.others}};
  if (!is_new(network.parameters.back().layer)) return;
  meaning.head_width = 0;
  std::erase_if(stored.measurements,
                [](const auto& item) { return item.first.starts_with("label"); });
  if (!meaning.preprocessing) return;
  meaning.preprocessing->classes.clear();
  meaning.preprocessing->label_columns.clear();
}

/// Null if the run has no use for one. `meaning` loses what the run outdates.
std::unique_ptr<ClassMemory> class_memory(Model& model, bool head_alone, Meaning& meaning,
                                          Dataset& samples, int64_t batch_size) {
  if (!head_alone) meaning.statistics.reset();
  // A pass more would surprise whoever feeds a stream.
  const bool is_useful = head_alone && samples.size() != kUnknown &&
                         (meaning.statistics || library_if_present<ClassLibrary>() != nullptr);
  if (!is_useful && meaning.old_classes == 0 && !model.settings().has("reject")) return nullptr;
  auto memory = optional_library<ClassLibrary>().remember(model, meaning, samples, batch_size);
  meaning.old_classes = 0;
  return memory;
}

}  // namespace

const LanguageModel& language_of(const Model& model, std::string_view job) {
  if (model.network().language) return *model.network().language;
  throw invalid(job, " needs a language model: a Hugging Face folder or a .gguf file")
      .at(model.description().file);
}

Trainer::Trainer(Model& model) : model_(model) {
  if (model.network().language) return;  // whose adapters start by changing nothing
  for (const Parameter& parameter : model.network().parameters) {
    if (!parameter.stored) initial_.insert(parameter.name);
  }
}

Preprocessing Trainer::preprocessing() const {
  return preprocessing_for(model_, meaning_, Use::kPredict);
}

std::vector<std::string> Trainer::class_names() const { return preprocessing().classes; }

std::optional<Model> Trainer::measured_model(Measurements measurements) const {
  if (measurements == model_.description().measurements) return std::nullopt;
  Description description = model_.description();
  description.measurements = std::move(measurements);
  return model_.resized(std::move(description));
}

const Tensor& Trainer::tensor_to_set(const std::string& name) {
  for (const Parameter& parameter : model_.network().parameters) {
    if (model_.network().language && parameter.stored && parameter.name == name)
      throw invalid(name, " belongs to the language model's files; only its adapters can be set");
  }
  const Tensor& tensor = model_.tensor_to_fill(name);
  if (!name.starts_with(model_.network().head + ".")) meaning_.statistics.reset();
  initial_.erase(name);
  changed_.insert(name);
  run_starts_.clear();
  pretrained_ = true;
  return tensor;
}

std::vector<size_t> Trainer::match_columns(Columns which, const std::vector<std::string>& given,
                                           bool learn) {
  const Preprocessing known = preprocessing();
  if (which == Columns::kInputs) {
    if (!known.input_columns.empty()) return find_columns(known.input_columns, given);
  } else if (known.label_columns.size() > 1) {
    return find_columns(known.label_columns, given);
  } else if (known.classes.size() == given.size()) {
    return find_columns(known.classes, given);  // one-hot
  }
  std::vector<std::string>& earlier = given_columns_[which];
  std::vector<size_t> order = find_columns(learn || earlier.empty() ? given : earlier, given);
  if (learn) earlier = given;
  return order;
}

LoadedWeights Trainer::load_safetensors(const SafetensorsFile& file, const LoadOptions& options,
                                        std::optional<Model> grown) {
  if (const int64_t bytes = Meaning::working_bytes(file.metadata()); bytes > 0)
    model_.require_spare_memory(bytes);
  Meaning::Stored stored = read_meaning(file.metadata(), file.file().name());
  try {
    require_same_keys(stored.layers, model_.description(), options.partial);
  } catch (const Error& error) {
    throw error.at(file.file().name());
  }
  // Each output has weights in the file, which bounds what a damaged width can cost.
  const int64_t width = stored.meaning.head_width;
  if (width > 0 && !options.partial && width > head_width(model_) && width < file.file().size())
    grown = with_wider_head(model_, width);
  LoadedWeights loaded;
  try {
    loaded = load_weights(grown ? *grown : model_, file, options);
  } catch (...) {
    // The two models share the storage that was being filled.
    for (const Parameter& parameter : model_.network().parameters) {
      if (grown && grown->is_spoilt(parameter.name)) model_.spoil(parameter.name);
    }
    throw;
  }
  if (grown) model_ = std::move(*grown);
  loaded.holds_run = holds_run(file);

  // A delta's hash has shown that the tensors which it lacks are the ones that it needs.
  const std::set<std::string> skipped(loaded.skipped.begin(), loaded.skipped.end());
  std::erase_if(initial_, [&](const std::string& name) { return !skipped.contains(name); });
  if (!is_delta(file)) changed_.clear();
  for (const Parameter& parameter : model_.network().parameters) {
    if (is_delta(file) && file.tensors().contains(parameter.name)) changed_.insert(parameter.name);
  }
  if (!skipped.empty()) forget_for_skipped(stored, model_.network(), skipped);
  meaning_ = std::move(stored.meaning);
  try {
    if (std::optional<Model> measured = measured_model(std::move(stored.measurements)))
      model_ = std::move(*measured);
  } catch (const Error& error) {
    for (const Parameter& parameter : model_.network().parameters) model_.spoil(parameter.name);
    throw error.at(file.file().name());
  }
  return loaded;
}

LoadedWeights Trainer::load_adapters(const SafetensorsFile& file, const LoadOptions& options) {
  try {
    LanguageModel::Adapters adapters = model_.network().language->read_adapters(model_, file);
    return load_safetensors(adapters.delta, options,
                            model_.resized(std::move(adapters.description)));
  } catch (const Error& error) {
    throw error.at(file.file().name());
  }
}

LoadedWeights Trainer::load(const InputFile& file, const LoadOptions& options) {
  LoadedWeights loaded;
  if (is_bin(file, options)) {
    std::optional<Model> unmeasured = measured_model({});
    loaded = load_weights(unmeasured ? *unmeasured : model_, file, options);
    if (unmeasured) model_ = std::move(*unmeasured);
    meaning_ = {};
    initial_.clear();
    changed_.clear();
  } else {
    const SafetensorsFile tensors(file);
    loaded = model_.network().language ? load_adapters(tensors, options)
                                       : load_safetensors(tensors, options);
  }
  if (!loaded.epoch) model_.reset_optimizer();
  epoch_ = loaded.epoch.value_or(0);
  run_starts_.clear();
  given_columns_.clear();
  pretrained_ = true;
  return loaded;
}

void Trainer::save(const std::string& path, const SaveOptions& options) {
  if ((options.format ? *options.format : weight_format(path)) == WeightFormat::kBin)
    meaning_.require_fits_bin(model_.description(), path);
  save_weights(model_, path, meaning_.write(model_), options);
}

void Trainer::save_delta(const std::string& path) {
  nntrainer::save_delta(model_, path, changed_, meaning_.write(model_));
}

void Trainer::add_class(const std::string& name) {
  const int64_t width = head_width(model_);
  if (width == 1)
    throw invalid("a head with one output cannot take another class; give it one for each");
  Preprocessing known = preprocessing_for(model_, meaning_, Use::kEvaluate);
  const std::string label = name.empty() ? cat(width) : composed(name);
  const int64_t old_classes = known.classes.empty() ? width : std::ssize(known.classes);
  if (!known.classes.empty() || label != cat(width)) {
    // Numbered classes go by their numbers, so that the new name stands at its output.
    while (std::ssize(known.classes) < width) known.classes.push_back(cat(known.classes.size()));
    if (std::ranges::count(known.classes, label) > 0)
      throw invalid("the model already has the class ", label);
    if (!is_utf8(label)) throw invalid("the name of the class is not UTF-8");
    if (label.size() > kMaxClassNameBytes)
      throw invalid("a class name has at most ", kMaxClassNameBytes, " bytes");
    known.classes.push_back(label);
  }
  model_ = with_wider_head(model_, width + 1);
  meaning_.preprocessing = known;
  meaning_.head_width = width + 1;
  // A head that has learnt nothing has nothing to forget.
  if (meaning_.old_classes == 0 && !initial_.contains(model_.network().parameters.back().name))
    meaning_.old_classes = old_classes;
  run_starts_.clear();
}

void Trainer::settle_rejection() {
  if (!model_.settings().has("reject")) return;
  if (!meaning_.statistics) {
    throw model_.settings().error(
        "reject",
        "needs statistics of the classes, which these weights lack; use the .safetensors ",
        "file or the delta that training with reject saved");
  }
  if (meaning_.statistics == model_.description().statistics) return;
  Description description = model_.description();
  description.statistics = meaning_.statistics;
  model_ = model_.resized(std::move(description));
}

/// Weights that came without a range have learnt on that of each batch.
bool Trainer::can_learn_ranges() const {
  const std::vector<Parameter>& parameters = model_.network().parameters;
  return !meaning_.trained &&
         (!pretrained_ || (!parameters.empty() && initial_.contains(parameters.front().name)));
}

std::string Trainer::run_starts(const Checkpoint* checkpoint) {
  if (checkpoint == nullptr) return hash_without(model_, {});
  const std::string starts = checkpoint->starts();
  const bool has_none_to_lose = initial_.size() == model_.network().parameters.size();
  return starts.empty() || starts == run_starts_ || has_none_to_lose
             ? starts
             : checkpoint->starts_with(model_);
}

void Trainer::begin_training(Meaning meaning) {
  meaning_ = std::move(meaning);
  Preprocessing& known = *meaning_.preprocessing;
  if (known.input_columns.empty()) known.input_columns = given_columns_[Columns::kInputs];
  if (known.label_columns.empty()) known.label_columns = given_columns_[Columns::kLabels];
  given_columns_.clear();
  initial_.clear();
  run_starts_.clear();
}

FitResult Trainer::fit(Dataset& train, Dataset* valid, const FitOptions& options) {
  const CancelScope scope(cancelled_);
  const bool is_validated = validates(model_, valid);
  check_fit_options(model_, options, is_validated);
  require_loss(model_, Task::kTrain, options.batch_size);
  std::optional<PathClaim> claim;
  std::optional<Checkpoint> checkpoint;
  if (!options.checkpoint.empty()) claim.emplace(options.checkpoint);
  if (claim && path_exists(options.checkpoint)) checkpoint.emplace(options.checkpoint);

  const bool given = pretrained_ || has_stored_weights(model_);
  const bool keep_best =
      is_validated && options.keep_best.value_or(checkpoint ? checkpoint->keeps_best() : given);
  RunIdentity identity = run_identity(model_, options.batch_size, keep_best);
  if (checkpoint) checkpoint->require_same(identity);

  Meaning::Stored next = checkpoint ? read_meaning(checkpoint->metadata(), options.checkpoint)
                                    : Meaning::Stored{meaning_};
  const Split samples = prepare_for_training(model_, next.meaning, train, valid,
                                             !checkpoint || !checkpoint->starts().empty());
  const Reservation reading(model_, reading_bytes(*samples.train, samples.valid.get()));
  const Reservation saving(model_, Meaning::working_bytes(next.meaning.write(model_)));
  const std::vector<std::string> bins = bin_destinations(options);
  const bool only_bins = !bins.empty() && bins.size() == weight_destinations(options).size();
  if (!checkpoint) {
    // NNTrainer's files have no room for a range, so a run for them alone keeps its meaning.
    next.measurements =
        measure_samples(model_, *samples.train, initial_, can_learn_ranges() && !only_bins, true);
  }
  std::optional<Model> measured = measured_model(std::move(next.measurements));
  Model& model = measured ? *measured : model_;
  for (const std::string& path : bins) next.meaning.require_fits_bin(model.description(), path);
  if (only_bins && model.settings().has("reject"))
    throw invalid("a .bin file has no room for the statistics that reject needs").at(bins.front());
  plan_batches(model, Task::kTrain, *samples.train, options.batch_size);
  if (samples.valid) plan_batches(model, Task::kEvaluate, *samples.valid, options.batch_size);
  decode_ahead(model, *samples.train);
  if (samples.valid) decode_ahead(model, *samples.valid);
  // A fault among these would otherwise cost an epoch.
  if (samples.valid && samples.valid->is_on_file()) {
    for (BatchReader reader(*samples.valid, 1); !reader.done() && !cancelled_;) reader.next();
  }
  if (claim) add_samples(identity, *samples.train, samples.valid.get());
  if (checkpoint) checkpoint->require_same(identity);
  const std::string starts = claim ? run_starts(checkpoint ? &*checkpoint : nullptr) : "";
  if (!starts.empty()) identity[kStartsKey] = starts;

  if (measured) model_ = std::move(*measured);
  const bool head_alone = trains_head_alone(model_);
  const std::unique_ptr<ClassMemory> memory =
      class_memory(model_, head_alone, next.meaning, *samples.train, options.batch_size);
  const bool measures = memory && memory->measures();
  if (!checkpoint && !options.continue_train) {
    model_.reset_optimizer();
    epoch_ = 0;
  }
  if (!checkpoint) set_anchors(model_);
  TrainingRun run(*this, options, std::move(identity), keep_best, cancelled_);
  if (checkpoint) run.resume(*checkpoint, *samples.train);
  checkpoint.reset();  // or the replaced file would stay on the disk
  auto untrained = std::pair(meaning_, initial_);
  begin_training(std::move(next.meaning));
  run_starts_ = starts;
  for (const Parameter* parameter : trained_parameters(model_)) changed_.insert(parameter->name);
  // A run that may be resumed has to decide as the whole run would, or rounding would differ.
  const bool repeats = epoch_ < options.epochs && (options.epochs > 1 || claim || measures);
  const Workload whole{model_, samples.train, samples.valid};
  try {
    const std::unique_ptr<FeatureCache> cache =
        options.cache_features && repeats && !model_.network().language
            ? FeatureCache::make(whole, options.batch_size, cancelled_)
            : nullptr;
    const Workload workload = cache ? cache->workload() : whole;
    // Also for features that will change, since that shows that the memory suffices.
    if (measures) set_statistics(memory->measure(workload, cancelled_));
    if (measures && !head_alone)
      run.measure_classes_with([&] { set_statistics(memory->measure(workload, false)); });
    return run.run(memory ? memory->with_rehearsal(workload, cancelled_) : workload);
  } catch (...) {
    // Weights that have learnt nothing from these samples may still take others.
    if (!run.has_begun()) std::tie(meaning_, initial_) = std::move(untrained);
    throw;
  }
}

std::optional<Scores> Trainer::evaluate(Dataset& samples, int64_t batch_size) {
  const CancelScope scope(cancelled_);
  if (batch_size < 1) batch_size = model_.batch_size();
  require_loss(model_, Task::kEvaluate, batch_size);
  settle_rejection();
  const DatasetPtr ready = prepare_as_trained(model_, meaning_, samples, Use::kEvaluate);
  const Reservation reading(model_, reading_bytes(*ready));
  plan_batches(model_, Task::kEvaluate, *ready, batch_size);
  std::optional<Scores> scores = score(model_, *ready, batch_size, cancelled_);
  if (scores && !std::isfinite(scores->loss))
    throw Error(Code::kDiverged, "the loss is ", scores->loss,
                ": the model overflows on these samples");
  return scores;
}

std::optional<int64_t> Trainer::predict(Dataset& samples, const OutputSink& sink,
                                        int64_t batch_size, DatasetPtr* answered) {
  const CancelScope scope(cancelled_);
  if (model_.network().language) model_.plan(Task::kPredict, 1);  // which says what to do instead
  settle_rejection();
  const DatasetPtr ready = prepare_as_trained(model_, meaning_, samples, Use::kPredict);
  if (answered != nullptr) *answered = ready;
  expect_extents(model_, *ready);
  if (batch_size < 1) batch_size = model_.batch_size();
  const Reservation reading(model_, reading_bytes(*ready));
  if (model_.settings().has("memory_budget"))
    plan_batches(model_, Task::kPredict, *ready, batch_size);
  return answer(model_, *ready, batch_size, sink, cancelled_);
}

void Trainer::resume() {
  paused_ = false;
  paused_.notify_all();
}

void Trainer::wait_for_resume() const { paused_.wait(true); }

Generation Trainer::generate(std::span<const Message> messages, const TokenSink& sink) {
  const CancelScope scope(cancelled_);
  return language_of(model_, "generate").generate(model_, messages, sink, cancelled_);
}

float Trainer::train_step(Dataset& samples) {
  require_loss(model_, Task::kTrain, 1);
  require_size(samples, "a step");
  if (model_.optimizer() != nullptr && model_.optimizer()->is_proximal())
    throw invalid("proximal_mu pulls towards the start of a run, which a step lacks; use fit");
  const DatasetPtr ready = prepare_as_trained(model_, meaning_, samples, Use::kTrain);
  std::optional<Model> measured =
      can_learn_ranges() ? measured_model(measure_samples(model_, *ready, {}, true, false))
                         : std::nullopt;
  Meaning meaning = meaning_;
  meaning.preprocessing = preprocessing_for(model_, meaning_, Use::kTrain);
  meaning.preprocessing->learn_columns(samples, nullptr);
  if (meaning.preprocessing->classes.empty() && !model_.network().labels.empty())
    meaning.preprocessing->learn_classes(samples, layout_for(model_, Use::kTrain).labels.front());
  meaning.trained = true;
  if (meaning.statistics && !trains_head_alone(model_)) meaning.statistics.reset();
  for (const Port& label : model_.network().labels) {
    if (!is_probability(label.target) || label.measured_as.empty() ||
        model_.description().measurements.contains(label.measured_as))
      continue;
    throw model_.settings().error("class_weights", "needs all the samples to count, which a step ",
                                  "does not see; give numbers, or load weights that were fitted");
  }
  expect_extents(model_, *ready);
  if (measured) model_ = std::move(*measured);
  const Reservation reading(model_, reading_bytes(*ready));
  if (model_.settings().has("memory_budget"))
    plan_batches(model_, Task::kTrain, *ready, ready->size());
  BatchReader reader(*ready, ready->size(), 1, model_.settings().has("memory_budget"));
  if (model_.network().can_trim()) reader.trim();
  const float loss = model_.train_step(reader.next());
  begin_training(std::move(meaning));
  return loss;
}

}  // namespace nntrainer
