#include "model/training/trainer.h"

#include <algorithm>
#include <cmath>

#include "base/log.h"
#include "data/files.h"
#include "data/preprocessing/prepared.h"
#include "data/samples/batch_reader.h"
#include "data/samples/class_names.h"
#include "data/samples/sections.h"
#include "model/head.h"
#include "model/trained.h"
#include "model/training/feature_cache.h"
#include "model/training/training_run.h"
#include "model/weights/delta.h"

namespace nntrainer {
namespace {

constexpr const char* kPreprocessingKey = "nntrainer.preprocessing";
constexpr const char* kHeadWidthKey = "nntrainer.head_width";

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

DatasetPtr borrowed(Dataset* samples) { return {DatasetPtr(), samples}; }

std::optional<Preprocessing> stored_preprocessing(const Metadata& metadata) {
  const auto found = metadata.find(kPreprocessingKey);
  return found == metadata.end() ? std::nullopt
                                 : std::optional(Preprocessing::from_json(found->second));
}

void record(const Preprocessing& preprocessing, Metadata& metadata) {
  metadata[kPreprocessingKey] = preprocessing.to_json();
  if (metadata[kPreprocessingKey] == Preprocessing().to_json()) metadata.erase(kPreprocessingKey);
}

/// Training follows the model file where it differs from the weights. All else follows the weights.
Preprocessing preprocessing_for(const Model& model, const Metadata& metadata, Use use) {
  const std::optional<Preprocessing> stored = stored_preprocessing(metadata);
  Preprocessing preprocessing = stored.value_or(Preprocessing());
  const Properties train_set = data_section(model.description(), "train_set");
  if (use == Use::kTrain || !stored) {
    preprocessing.apply(train_set);
    // The model file does not list the classes that were added later.
    if (stored && metadata.contains(kHeadWidthKey) &&
        std::ranges::mismatch(preprocessing.classes, stored->classes).in1 ==
            preprocessing.classes.end()) {
      preprocessing.classes = stored->classes;
    }
  } else {
    preprocessing.resize |= train_set.flag("resize");
    if (train_set.has("window_stride"))
      preprocessing.window_stride = train_set.integer("window_stride");
  }
  return preprocessing;
}

SampleLayout layout_for(const Model& model, Use use) {
  SampleLayout layout = sample_layout(model.network());
  for (Field& label : layout.labels) label.probability |= model.settings().word("loss") == "cross";
  if (use == Use::kPredict) layout.labels.clear();
  return layout;
}

/// For a use that learns nothing from the samples.
DatasetPtr prepare_as_trained(const Model& model, const Metadata& metadata, Dataset& samples,
                              Use use) {
  Preprocessing preprocessing = preprocessing_for(model, metadata, use);
  const Properties train_set = data_section(model.description(), "train_set");
  if (train_set.flag("standardize") && preprocessing.scalings.empty()) {
    throw train_set.error(
        "standardize", "needs the statistics of the training samples, which these weights ",
        "lack; use the .safetensors file that training saved, or give mean and std");
  }
  const SampleLayout layout = layout_for(model, use);
  if (preprocessing.classes.empty() && !samples.class_names().empty() && !layout.labels.empty()) {
    // Sorted names give training's order only if no class is missing.
    preprocessing.learn_classes(samples, layout.labels.front());
    if (preprocessing.classes.size() < class_room(layout.labels.front())) {
      throw invalid(
          "the labels are names, but the weights hold no names and these samples do not show "
          "every ",
          "class; list them in order in classes under [train_set]")
          .at(samples.layout().inputs.front().name);
    }
  }
  return prepared(borrowed(&samples), layout, preprocessing);
}

/// Windows overlap, so a random choice would put the same rows on both sides.
Split split_for_validation(const Model& model, Dataset& train, Dataset* valid, bool windowed) {
  const double share = data_section(model.description(), "train_set").real("valid_split");
  if (valid != nullptr || share == 0) return {borrowed(&train), borrowed(valid)};
  const Random random = Random(model.settings().integer("seed")).fork("split");
  return split_samples(borrowed(&train), share, windowed ? nullptr : &random);
}

/// Learns what the training samples have to teach the preprocessing, and records it in `metadata`.
Workload prepare_for_training(Model& model, Metadata& metadata, Dataset& train, Dataset* valid) {
  const SampleLayout layout = layout_for(model, Use::kTrain);
  const Properties train_set = data_section(model.description(), "train_set");
  Preprocessing preprocessing = preprocessing_for(model, metadata, Use::kTrain);
  preprocessing.learn_columns(train, valid);
  if (!train_set.has("classes") && !layout.labels.empty())
    preprocessing.learn_classes(train, layout.labels.front());
  const Split split =
      split_for_validation(model, train, valid, needs_windows(train, layout, preprocessing));
  if (train_set.flag("standardize") && preprocessing.scalings.empty())
    preprocessing.scalings = measure_scalings(*prepared(split.train, layout, preprocessing));
  record(preprocessing, metadata);
  return {model, prepared(split.train, layout, preprocessing),
          split.valid ? prepared(split.valid, layout, preprocessing) : nullptr};
}

/// So that a budget is refused before anything is allocated or changed.
void plan_batches(Model& model, Task task, const Dataset& samples, int64_t batch_size) {
  const std::vector<Port>& ports = model.network().inputs;
  for (size_t k = 0; k < ports.size(); ++k) {
    for (int axis = 1; axis < ports[k].value.rank(); ++axis) {
      const Dim& extent = ports[k].value.dim(axis);
      if (!extent.is_constant())
        model.expect_extent(to_string(extent), samples.layout().inputs[k].shape[axis - 1]);
    }
  }
  const int64_t size = samples.size() == kUnknown ? batch_size : samples.size();
  if (size >= batch_size) model.plan(task, batch_size);
  if (size % batch_size != 0) model.plan(task, size % batch_size);
}

/// Null for a section that is absent or names no file.
DatasetPtr open_section(const Model& model, const Section* section,
                        const Preprocessing& preprocessing, Use use) {
  if (section == nullptr) return nullptr;
  const Description& description = model.description();
  const Properties keys = data_section(description, *section);
  if (!keys.has("path") && keys.has("labels"))
    throw keys.error("labels", "has no samples beside it; set path");
  if (!keys.has("path")) return nullptr;
  return open_samples(paths_of(description, keys, "path"), paths_of(description, keys, "labels"),
                      keys,
                      {layout_for(model, Use::kEvaluate), preprocessing, use != Use::kPredict});
}

/// As an ONNX backbone brings them.
bool has_stored_weights(const Model& model) {
  const std::vector<Parameter>& parameters = model.network().parameters;
  return std::any_of(parameters.begin(), parameters.end(),
                     [](const Parameter& p) { return p.stored != nullptr; });
}

/// Planning says what the model lacks.
void require_loss(Model& model, Task task, int64_t batch_size) {
  if (!model.network().loss) model.plan(task, batch_size);
}

}  // namespace

Preprocessing Trainer::preprocessing() const {
  return preprocessing_for(model_, metadata_, Use::kPredict);
}

std::vector<std::string> Trainer::class_names() const { return preprocessing().classes; }

LoadedWeights Trainer::load_safetensors(const SafetensorsFile& file, const LoadOptions& options) {
  std::optional<Model> grown;
  if (const auto note = file.metadata().find(kHeadWidthKey);
      note != file.metadata().end() && !options.partial) {
    const int64_t width = parse_integer(note->second);
    // Each output has weights in the file, which bounds what a damaged note can cost.
    if (width > head_width(model_) && width < file.file().size())
      grown = with_wider_head(model_, width);
  }
  LoadedWeights loaded = load_weights(grown ? *grown : model_, file, options);
  if (grown) model_ = std::move(*grown);
  if (options.partial && !loaded.skipped.empty()) loaded.metadata.erase(kHeadWidthKey);
  return loaded;
}

LoadedWeights Trainer::load(const InputFile& file, const LoadOptions& options) {
  LoadOptions checked = options;
  checked.check_metadata = [](const Metadata& metadata) { stored_preprocessing(metadata); };
  const std::optional<SafetensorsFile> named =
      is_bin(file, options) ? std::nullopt : std::optional(SafetensorsFile(file));
  LoadedWeights loaded =
      named ? load_safetensors(*named, checked) : load_weights(model_, file, checked);
  if (named && is_delta(*named)) {
    for (const auto& [name, entry] : named->entries()) changed_.insert(name);
  } else {
    base_path_ = file.name();
    changed_.clear();
  }
  metadata_ = loaded.metadata;
  // A new head has new classes.
  if (auto stored = stored_preprocessing(metadata_); stored && !loaded.skipped.empty()) {
    stored->classes.clear();
    record(*stored, metadata_);
  }
  if (!loaded.epoch) model_.reset_optimizer();
  epoch_ = loaded.epoch.value_or(0);
  pretrained_ = true;
  return loaded;
}

void Trainer::save(const std::string& path, const SaveOptions& options) {
  save_weights(model_, path, metadata_, options);
  const Preprocessing stored = stored_preprocessing(metadata_).value_or(Preprocessing());
  if ((options.format ? *options.format : weight_format(path)) == WeightFormat::kBin &&
      !(stored.classes.empty() && stored.scalings.empty())) {
    log_warning(path, " has no room for class names or column statistics; .safetensors has");
  }
}

void Trainer::check_delta_path(const std::string& path) const {
  if (extension_of(path) != ".safetensors")
    throw invalid("a delta is a safetensors file; end its name in .safetensors").at(path);
  if (!base_path_.empty() && same_path(path, base_path_))
    throw invalid("a delta would replace the weights that it needs; give it another name").at(path);
}

void Trainer::save_delta(const std::string& path) {
  check_delta_path(path);
  nntrainer::save_delta(model_, path, changed_, metadata_);
}

void Trainer::add_class(const std::string& name) {
  const int64_t width = head_width(model_);
  if (width == 1)
    throw invalid("a head with one output cannot take another class; give it one for each");
  Preprocessing known = preprocessing();
  const std::string label = name.empty() ? cat(width) : name;
  if (!known.classes.empty() || label != cat(width)) {
    // Numbered classes go by their numbers, so that the new name stands at its output.
    while (std::ssize(known.classes) < width) known.classes.push_back(cat(known.classes.size()));
    if (std::ranges::count(known.classes, label) > 0)
      throw invalid("the model already has the class ", label);
    if (label.size() > kMaxClassNameBytes)
      throw invalid("a class name has at most ", kMaxClassNameBytes, " bytes");
    known.classes.push_back(label);
  }
  model_ = with_wider_head(model_, width + 1);
  record(known, metadata_);
  metadata_[kHeadWidthKey] = cat(width + 1);
}

std::shared_ptr<Dataset> Trainer::open(const Section& section, Use use) const {
  DatasetPtr samples =
      open_section(model_, &section, preprocessing_for(model_, metadata_, use), use);
  if (!samples) throw invalid("there is no path; name the samples").at(section.place());
  return samples;
}

std::shared_ptr<Dataset> Trainer::open(std::string_view section_name, Use use) const {
  return open_section(model_, model_.description().find(section_name),
                      preprocessing_for(model_, metadata_, use), use);
}

Datasets Trainer::open_all() const {
  const Description& description = model_.description();
  Preprocessing preprocessing = preprocessing_for(model_, metadata_, Use::kTrain);
  DatasetPtr train =
      open_section(model_, description.find("train_set"), preprocessing, Use::kTrain);
  if (!train)
    throw invalid("there are no samples; give --data, or a path under [train_set]")
        .at(description.file);
  preprocessing.learn_columns(*train, nullptr);
  if (preprocessing.classes.empty()) preprocessing.classes = train->class_names();
  return {std::move(train),
          open_section(model_, description.find("valid_set"), preprocessing, Use::kEvaluate),
          open_section(model_, description.find("test_set"), preprocessing, Use::kEvaluate)};
}

FitResult Trainer::fit(Dataset& train, Dataset* valid, const FitOptions& options) {
  const CancelScope scope(cancelled_);
  const bool validates =
      valid != nullptr || data_section(model_.description(), "train_set").real("valid_split") > 0;
  check_fit_options(model_, options, validates);
  if (!options.save_delta.empty()) check_delta_path(options.save_delta);
  require_loss(model_, Task::kTrain, options.batch_size);
  std::optional<PathClaim> claim;
  std::optional<Checkpoint> checkpoint;
  if (!options.checkpoint.empty()) claim.emplace(options.checkpoint);
  if (claim && path_exists(options.checkpoint)) checkpoint.emplace(options.checkpoint);

  const bool given = pretrained_ || has_stored_weights(model_);
  const bool keep_best =
      validates && options.keep_best.value_or(checkpoint ? checkpoint->keeps_best() : given);
  RunIdentity identity = run_identity(model_, options.batch_size, keep_best);
  if (checkpoint) checkpoint->require_same(identity);

  Metadata metadata = checkpoint ? checkpoint->metadata() : metadata_;
  const Workload samples = prepare_for_training(model_, metadata, train, valid);
  plan_batches(model_, Task::kTrain, *samples.train, options.batch_size);
  if (samples.valid) plan_batches(model_, Task::kEvaluate, *samples.valid, options.batch_size);
  if (claim) add_samples(identity, *samples.train, samples.valid.get());

  if (!checkpoint) metadata_ = metadata;
  if (!checkpoint && !options.continue_train) {
    model_.reset_optimizer();
    epoch_ = 0;
  }
  TrainingRun run(*this, options, std::move(identity), keep_best, cancelled_);
  if (checkpoint) run.resume(*checkpoint, *samples.train);
  checkpoint.reset();  // or the replaced file would stay on the disk
  for (const Parameter* parameter : trained_parameters(model_)) changed_.insert(parameter->name);
  // A run that may be resumed has to decide as the whole run would, or rounding would differ.
  const bool repeats = epoch_ < options.epochs && (options.epochs > 1 || claim);
  const std::unique_ptr<FeatureCache> cache =
      options.cache_features && repeats
          ? FeatureCache::make(samples, options.batch_size, cancelled_)
          : nullptr;
  return run.run(cache ? cache->workload() : samples);
}

std::optional<Scores> Trainer::evaluate(Dataset& samples, int64_t batch_size) {
  const CancelScope scope(cancelled_);
  if (batch_size < 1) batch_size = model_.batch_size();
  require_loss(model_, Task::kEvaluate, batch_size);
  const DatasetPtr ready = prepare_as_trained(model_, metadata_, samples, Use::kEvaluate);
  std::optional<Scores> scores = score(model_, *ready, batch_size, cancelled_);
  if (scores && !std::isfinite(scores->loss))
    throw Error(Code::kDiverged, "the loss is ", scores->loss,
                ": the model overflows on these samples");
  return scores;
}

std::optional<int64_t> Trainer::predict(Dataset& samples, const OutputSink& sink,
                                        int64_t batch_size) {
  const CancelScope scope(cancelled_);
  const DatasetPtr ready = prepare_as_trained(model_, metadata_, samples, Use::kPredict);
  BatchReader reader(*ready, batch_size < 1 ? model_.batch_size() : batch_size);
  while (!reader.done()) {
    if (cancelled_) return std::nullopt;
    const int64_t first = reader.position();
    sink(first, model_.predict(reader.next()));
  }
  return reader.position();
}

float Trainer::train_step(const Batch& samples) {
  require_loss(model_, Task::kTrain, 1);
  const DatasetPtr given = memory_dataset(samples);
  const Preprocessing preprocessing = preprocessing_for(model_, metadata_, Use::kTrain);
  const DatasetPtr ready = prepare_as_trained(model_, metadata_, *given, Use::kTrain);
  BatchReader reader(*ready, ready->size());
  const float loss = model_.train_step(reader.next());
  record(preprocessing, metadata_);
  return loss;
}

}  // namespace nntrainer
