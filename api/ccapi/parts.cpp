#include <dataset.h>
#include <layer.h>
#include <optimizer.h>
#include <unistd.h>

#include <algorithm>

#include "base/system/file.h"
#include "data/samples/sections.h"
#include "layers/registry.h"
#include "optimizers/optimizer.h"

namespace ml::train {
namespace {

using nntrainer::Entry;
using nntrainer::invalid;
using nntrainer::Keys;
using nntrainer::lower_case;
using nntrainer::Section;

/// The name lies in place, since a pointer would cost a larger relocation.
struct TypeName {
  int16_t number;
  char name[22];
};

constexpr TypeName kLayerNames[] = {
    {LAYER_INPUT, "input"},
    {LAYER_FC, "fully_connected"},
    {LAYER_BN, "batch_normalization"},
    {LAYER_CONV2D, "conv2d"},
    {LAYER_POOLING2D, "pooling2d"},
    {LAYER_FLATTEN, "flatten"},
    {LAYER_ACTIVATION, "activation"},
    {LAYER_ADDITION, "addition"},
    {LAYER_CONCAT, "concat"},
    {LAYER_MULTIOUT, "multiout"},
    {LAYER_EMBEDDING, "embedding"},
    {LAYER_RNN, "rnn"},
    {LAYER_LSTM, "lstm"},
    {LAYER_SPLIT, "split"},
    {LAYER_GRU, "gru"},
    {LAYER_PERMUTE, "permute"},
    {LAYER_DROPOUT, "dropout"},
    {LAYER_CENTROID_KNN, "centroid_knn"},
    {LAYER_CONV1D, "conv1d"},
    {LAYER_LSTMCELL, "lstmcell"},
    {LAYER_GRUCELL, "grucell"},
    {LAYER_RNNCELL, "rnncell"},
    {LAYER_ZONEOUTLSTMCELL, "zoneout_lstmcell"},
    {LAYER_ATTENTION, "attention"},
    {LAYER_MOL_ATTENTION, "mol_attention"},
    {LAYER_MULTI_HEAD_ATTENTION, "multi_head_attention"},
    {LAYER_LAYER_NORMALIZATION, "layer_normalization"},
    {LAYER_POSITIONAL_ENCODING, "positional_encoding"},
    {LAYER_IDENTITY, "identity"},
    {LAYER_WEIGHT, "weight"},
    {LAYER_ADD, "add"},
    {LAYER_SUBTRACT, "subtract"},
    {LAYER_MULTIPLY, "multiply"},
    {LAYER_DIVIDE, "divide"},
    {LAYER_CONV2D_TRANSPOSE, "conv2dtranspose"},
    {LAYER_POW, "pow"},
    {LAYER_SQRT, "sqrt"},
    {LAYER_SINE, "sin"},
    {LAYER_COSINE, "cos"},
    {LAYER_TANGENT, "tan"},
    {LAYER_MATMUL, "matmul"},
    {LAYER_CHANNEL_SHUFFLE, "channel_shuffle"},
    {LAYER_NEG, "negative"},
    {LAYER_GATHER, "gather"},
    {LAYER_REDUCE_SUM, "reduce_sum"},
    {LAYER_SLICE, "slice"},
    {LAYER_CAST, "cast"},
    {LAYER_REDUCE_MEAN, "reduce_mean"},
    {LAYER_RESHAPE, "reshape"},
    {LAYER_UPSAMPLE2D, "upsample2d"},
    {LAYER_PREPROCESS_FLIP, "preprocess_flip"},
    {LAYER_PREPROCESS_TRANSLATE, "preprocess_translate"},
    {LAYER_PREPROCESS_L2NORM, "preprocess_l2norm"},
    {LAYER_LOSS_MSE, "mse"},
    {LAYER_LOSS_CROSS_ENTROPY_SIGMOID, "cross_sigmoid"},
    {LAYER_LOSS_CROSS_ENTROPY_SOFTMAX, "cross_softmax"},
    {LAYER_RMSNORM, "rms_norm"},
};
constexpr TypeName kOptimizerNames[] = {{ADAM, "adam"}, {SGD, "sgd"}, {ADAMW, "adamw"}};
constexpr TypeName kSchedulerNames[] = {
    {CONSTANT, "constant"}, {EXPONENTIAL, "exponential"}, {STEP, "step"},
    {COSINE, "cosine"},     {LINEAR, "linear"},
};

std::string type_name(std::span<const TypeName> names, int type, std::string_view kind) {
  for (const auto& [number, name] : names) {
    if (number == type) return name;
  }
  throw invalid(type, " is not a type of ", kind, " that can be created");
}

template <typename Kind>
std::unique_ptr<Kind> with_properties(std::unique_ptr<Kind> part, const Properties& properties) {
  part->setProperty(properties);
  return part;
}

template <typename Kind>
std::unique_ptr<Kind> create(const char* name, const std::string& type,
                             const Properties& properties) {
  return with_properties(std::make_unique<Kind>(Section{name, {{"type", lower_case(type)}}}),
                         properties);
}

bool is_layer_name(const std::string& name) {
  constexpr std::string_view kFirst = "abcdefghijklmnopqrstuvwxyz0123456789";
  return name.find_first_of(kFirst) == 0 &&
         name.find_first_not_of(nntrainer::cat(kFirst, "-_./")) == std::string::npos;
}

/// A generator fills floats, whatever the model takes.
void prepare_for_generator(std::vector<nntrainer::Field>& fields) {
  for (nntrainer::Field& field : fields) {
    field.dtype = nntrainer::DType::kF32;
    if (std::count(field.shape.begin(), field.shape.end(), nntrainer::kUnknown) > 0)
      throw invalid(field.name, " has no fixed size for a generator to fill; give it arrays");
  }
}

bool same_shapes(const nntrainer::SampleLayout& a, const nntrainer::SampleLayout& b) {
  return std::ranges::equal(a.fields(), b.fields(), {}, &nntrainer::Field::shape,
                            &nntrainer::Field::shape);
}

}  // namespace

std::string getVersion() { return NNTRAINER_VERSION; }

std::vector<Entry> parseProperties(const Properties& properties) {
  std::vector<Entry> entries;
  for (const std::string& text : properties) {
    for (const std::string& pair : nntrainer::split(text, '|')) {
      const size_t equals = pair.find('=');
      if (equals == 0 || equals == std::string::npos || equals + 1 == pair.size())
        throw invalid("the property \"", pair, "\" is malformed; use key=value");
      std::string key = lower_case(nntrainer::trim(pair.substr(0, equals)));
      std::erase(key, ' ');
      entries.push_back({key, std::string(nntrainer::trim(pair.substr(equals + 1)))});
    }
  }
  return entries;
}

std::string Part::getProperty(const std::string& key) const {
  const std::string name = lower_case(key);
  if (const Entry* entry = section_.find(name)) return entry->value;
  std::vector<std::string_view> names;
  for (const nntrainer::Key& known : keys(section_)) {
    if (known.name == name)
      return std::string(known.fallback == nntrainer::kRequired ? "" : known.fallback);
    names.push_back(known.name);
  }
  throw invalid("unknown key ", key, "; ", nntrainer::suggest(name, names));
}

void Part::setProperty(const Properties& properties) { apply(parseProperties(properties)); }

void Part::set(const std::string& key, const std::string& value) {
  if (value.empty()) getProperty(key);  // a typo must not pass for a key that is absent
  apply({{lower_case(key), value}});
}

void Part::observe(const std::shared_ptr<std::function<void()>>& observer) {
  std::erase_if(observers_,
                [&](const auto& known) { return known.expired() || known.lock() == observer; });
  observers_.push_back(observer);
}

void Part::check(const Section& section) const {
  const Keys known = keys(section);
  for (const Entry& entry : section.entries) {
    try {
      nntrainer::check_entry(known, entry.key, entry.value);
    } catch (const nntrainer::Error& error) {
      throw section.name.empty() ? error : error.at(section.place(entry.key));
    }
  }
}

void Part::notify() const {
  for (const auto& observer : observers_) {
    if (const auto alive = observer.lock()) (*alive)();
  }
}

template <typename T>
void Part::replace_and_notify(T& member, T value) {
  std::swap(member, value);
  try {
    notify();
  } catch (...) {
    member = std::move(value);
    notify();
    throw;
  }
}

void Part::apply(const std::vector<Entry>& entries) {
  Section other = section_;
  for (const Entry& entry : entries) {
    entry.value.empty() ? other.erase(entry.key) : other.set(entry.key, entry.value);
    if (entry.key == "name" && !entry.value.empty()) other.name = lower_case(entry.value);
  }
  check(other);
  replace_and_notify(section_, std::move(other));
}

Layer::Layer(Section section) : Part(std::move(section)) { Part::check(this->section()); }

std::string Layer::getName() const { return lower_case(section().name); }

Keys Layer::keys(const Section& section) const {
  try {
    const Entry* type = section.find("type");
    if (type == nullptr)
      throw invalid("the key type is missing; add one, such as type = fully_connected");
    return nntrainer::find_layer_type(lower_case(type->value)).keys +
           nntrainer::common_layer_keys();
  } catch (const nntrainer::Error& error) {
    throw section.name.empty() ? error : error.at(section.place("type"));
  }
}

void Layer::check(const Section& section) const {
  Part::check(section);
  if (section.name == this->section().name) return;
  if (nntrainer::is_reserved_section(section.name))
    throw invalid("name = ", section.name, " is reserved for settings; use another");
  if (!is_layer_name(section.name))
    throw invalid("name = ", section.name, " cannot name a layer; use letters, digits and - _ . /");
}

std::unique_ptr<Layer> createLayer(const std::string& type, const Properties& properties) {
  return create<Layer>("", type, properties);
}

std::unique_ptr<Layer> createLayer(LayerType type, const Properties& properties) {
  return createLayer(type_name(kLayerNames, type, "layer"), properties);
}

LearningRateScheduler::LearningRateScheduler(Section section) : Part(std::move(section)) {
  Part::check(this->section());
}

Keys LearningRateScheduler::keys(const Section& section) const {
  return nntrainer::find_type(nntrainer::scheduler_types(), section).keys;
}

std::unique_ptr<LearningRateScheduler> createLearningRateScheduler(const std::string& type,
                                                                   const Properties& properties) {
  return create<LearningRateScheduler>("learningratescheduler", type, properties);
}

std::unique_ptr<LearningRateScheduler> createLearningRateScheduler(LearningRateSchedulerType type,
                                                                   const Properties& properties) {
  return createLearningRateScheduler(type_name(kSchedulerNames, type, "scheduler"), properties);
}

Optimizer::Optimizer(Section section)
    : Part(std::move(section)),
      relay_(std::make_shared<std::function<void()>>([this] { notify(); })) {
  Part::check(this->section());
}

Keys Optimizer::keys(const Section& section) const {
  return nntrainer::find_type(nntrainer::optimizer_types(), section, "adam").keys;
}

int Optimizer::setLearningRateScheduler(std::shared_ptr<LearningRateScheduler> scheduler) {
  if (!scheduler) throw invalid("the scheduler is null");
  scheduler->observe(relay_);
  replace_and_notify(scheduler_, std::move(scheduler));
  return ML_ERROR_NONE;
}

std::unique_ptr<Optimizer> createOptimizer(const std::string& type, const Properties& properties) {
  return create<Optimizer>("optimizer", type, properties);
}

std::unique_ptr<Optimizer> createOptimizer(OptimizerType type, const Properties& properties) {
  return createOptimizer(type_name(kOptimizerNames, type, "optimizer"), properties);
}

Dataset::Dataset(const std::string& path) : Part({"dataset", {{"path", path}}}) {
  Dataset::check(section());
}

Dataset::Dataset(datagen_cb generator, void* user_data)
    : Part({"dataset"}), generator_(std::move(generator)), user_data_(user_data) {
  if (!generator_) throw invalid("the generator is null");
}

Dataset::Dataset(const nntrainer::Batch& samples)
    : Part({"dataset"}), samples_(nntrainer::memory_dataset(samples)) {}

Keys Dataset::keys(const Section& /*section*/) const {
  return nntrainer::dataset_keys() + nntrainer::train_set_keys();
}

void Dataset::check(const Section& section) const {
  Part::check(section);
  if (generator_ || samples_ || columns_) {
    if (section.find("path") == nullptr && section.find("labels") == nullptr) return;
    throw invalid("path and labels are for files, but these samples come from the application");
  }
  if (section.find("path") == nullptr) throw invalid("a dataset of files needs its path");
  const nntrainer::Properties checked(section, keys(section));
  for (const std::string_view key : {"path", "labels"}) {
    for (const std::string& path : nntrainer::paths_of({}, checked, key)) {
      if (!nntrainer::is_attached(path) && nntrainer::attached_names(path).empty() &&
          access(path.c_str(), R_OK) != 0)
        throw nntrainer::errno_error(path, "open");
    }
  }
}

std::shared_ptr<nntrainer::Dataset> Dataset::samples(nntrainer::SampleLayout layout) {
  // A generator's dataset is kept, because it knows how far a cancelled pass had come.
  if (!generator_ || (samples_ && same_shapes(samples_->layout(), layout))) return samples_;
  prepare_for_generator(layout.inputs);
  prepare_for_generator(layout.labels);
  const size_t inputs = layout.inputs.size();
  std::vector<float*> buffers(inputs + layout.labels.size());
  auto generate = [this, inputs, buffers](nntrainer::SampleBuffers sample) mutable {
    for (size_t k = 0; k < buffers.size(); ++k) buffers[k] = static_cast<float*>(sample[k]);
    bool last = false;
    const int status = generator_(buffers.data(), buffers.data() + inputs, &last, user_data_);
    if (status != 0) throw invalid("the generator returned ", status);
    return last;
  };
  return samples_ = nntrainer::generator_dataset(std::move(layout), std::move(generate));
}

std::unique_ptr<Dataset> createDataset(DatasetType type, const std::string& path,
                                       const Properties& properties) {
  if (type == DatasetType::GENERATOR) throw invalid("a GENERATOR takes a callback, not a path");
  return with_properties(std::make_unique<Dataset>(path), properties);
}

std::unique_ptr<Dataset> createDataset(DatasetType type, datagen_cb generator, void* user_data,
                                       const Properties& properties) {
  if (type != DatasetType::GENERATOR) throw invalid("only a GENERATOR takes a callback");
  return with_properties(std::make_unique<Dataset>(std::move(generator), user_data), properties);
}

}  // namespace ml::train
