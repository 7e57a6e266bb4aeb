// Putting a model together, and keeping a compiled one in step with its parts.

#include <algorithm>
#include <set>

#include "data/samples/sections.h"
#include "model/settings.h"
#include "model_state.h"

namespace ml::train {
namespace {

using nntrainer::Description;
using nntrainer::Entry;
using nntrainer::invalid;
using nntrainer::Section;

bool same_entry(const Entry& a, const Entry& b) {
  return a.key == b.key && a.value == b.value && a.line == b.line;
}

bool same_section(const Section& a, const Section& b) {
  return a.name == b.name && std::is_permutation(a.entries.begin(), a.entries.end(),
                                                 b.entries.begin(), b.entries.end(), same_entry);
}

Section section_or_empty(const Description& description, const char* name) {
  const Section* section = description.find(name);
  return section != nullptr ? *section : Section{.name = name, .file = description.file};
}

std::shared_ptr<Layer> find_layer(const Parts& parts, std::string_view name) {
  for (const std::shared_ptr<Layer>& layer : parts.layers) {
    if (layer->section().is(name)) return layer;
  }
  return nullptr;
}

void require_distinct_names(const Parts& parts) {
  std::set<std::string> names;
  for (const std::shared_ptr<Layer>& layer : parts.layers) {
    if (!names.insert(layer->getName()).second)
      throw invalid("another layer is already named ", layer->getName(), "; rename one");
  }
}

/// The files of starting weights that [model] names.
std::vector<std::string> weight_files(const Description& description) {
  const nntrainer::Properties settings(*description.find("model"), nntrainer::model_keys());
  return {nntrainer::path_of(description, settings, "weights"),
          nntrainer::path_of(description, settings, "delta")};
}

Parts with_dataset(Parts parts, size_t mode, std::shared_ptr<Dataset> dataset) {
  Section rest = parts.data_sections[mode]->section();
  rest.erase("path");
  rest.erase("labels");
  parts.data_sections[mode] = std::make_shared<Settings>(std::move(rest));
  parts.datasets[mode] = std::move(dataset);
  return parts;
}

/// Makes the section if the model lacks it.
Parts with_optimizer_key(Parts parts, const Section& change) {
  const auto& [key, value, line] = change.entries.front();
  const bool is_type = nntrainer::lower_case(key) == "type";
  if (!parts.optimizer) parts.optimizer = createOptimizer("adam");
  if (change.is("optimizer")) {
    parts.optimizer->set(key, value);
  } else if (const auto& scheduler = parts.optimizer->getLearningRateScheduler()) {
    scheduler->set(key, value);
  } else {
    std::shared_ptr<LearningRateScheduler> made =
        createLearningRateScheduler(is_type ? value : "constant");
    made->set(key, value);
    parts.optimizer->setLearningRateScheduler(std::move(made));
  }
  return parts;
}

}  // namespace

Settings::Settings(Section section) : Part(std::move(section)) { Part::check(this->section()); }

nntrainer::Keys Settings::keys(const Section& section) const {
  if (section.is("model")) return nntrainer::model_keys();
  return section.is("train_set") ? nntrainer::dataset_keys() + nntrainer::train_set_keys()
                                 : nntrainer::dataset_keys();
}

Parts Parts::from(const Description& description) {
  Parts parts{.settings = std::make_shared<Settings>(section_or_empty(description, "model")),
              .file = description.file,
              .directory = description.directory};
  for (Section& layer : description.layers())
    parts.layers.push_back(std::make_shared<Layer>(std::move(layer)));
  const Section* scheduler = description.find("learningratescheduler");
  if (scheduler != nullptr || description.find("optimizer") != nullptr)
    parts.optimizer = std::make_shared<Optimizer>(section_or_empty(description, "optimizer"));
  if (scheduler != nullptr)
    parts.optimizer->setLearningRateScheduler(std::make_shared<LearningRateScheduler>(*scheduler));
  for (size_t mode = 0; mode < kDataSections.size(); ++mode) {
    parts.data_sections[mode] =
        std::make_shared<Settings>(section_or_empty(description, kDataSections[mode]));
  }
  return parts;
}

Description Parts::describe() const {
  Description description{{settings->section()}, file, directory};
  if (optimizer) {
    description.sections.push_back(optimizer->section());
    if (const auto& scheduler = optimizer->getLearningRateScheduler())
      description.sections.push_back(scheduler->section());
  }
  for (size_t mode = 0; mode < datasets.size(); ++mode) {
    Section data = data_sections[mode]->section();
    if (datasets[mode]) {
      for (const Entry& entry : datasets[mode]->section().entries) data.set(entry.key, entry.value);
    }
    if (!data.entries.empty()) description.sections.push_back(std::move(data));
  }
  for (const std::shared_ptr<Layer>& layer : layers) {
    description.sections.push_back(layer->section());
    description.sections.back().erase("name");
  }
  return description;
}

Compiled::Compiled(const Description& source) : description(source), session(source) {
  list_tensors();
}

void Model::State::replace(Parts changed) {
  update(changed);
  parts = std::move(changed);
  const auto observe = [&](const std::shared_ptr<Part>& part) {
    if (part) part->observe(observer);
  };
  observe(parts.settings);
  observe(parts.optimizer);
  for (const auto& layer : parts.layers) observe(layer);
  for (const auto& section : parts.data_sections) observe(section);
  for (const auto& dataset : parts.datasets) observe(dataset);
}

void Model::State::update(const Parts& source) {
  require_distinct_names(source);
  if (!built) return;
  Description description = source.describe();
  if (std::ranges::equal(description.sections, built->description.sections, same_section)) return;
  nntrainer::check_data_sections(description);
  idle().model.reconfigure(description);
  std::swap(built->description, description);
  built->list_tensors();
  if (weight_files(built->description) == weight_files(description)) return;
  try {
    built->session.load_start();
  } catch (...) {
    built->model.reconfigure(description);
    built->description = std::move(description);
    throw;
  }
  follow_weights();
}

void Model::State::follow_weights() {
  bool has_changed = false;
  for (const std::shared_ptr<Layer>& layer : parts.layers) {
    const Section* grown = built->model.description().find(layer->getName());
    for (const char* key : {"unit", "num_class", "lora", "lora_rank", "lora_alpha"}) {
      const Entry* entry = grown != nullptr ? grown->find(key) : nullptr;
      if (entry == nullptr || entry->value == layer->getProperty(key)) continue;
      // The compiled description first, so that the change to the part finds nothing to do.
      built->description.section(layer->getName()).set(key, entry->value);
      layer->set(key, entry->value);
      has_changed = true;
    }
  }
  if (has_changed) built->list_tensors();
}

Compiled& Model::State::compiled() const {
  if (!built) throw invalid("the model is not compiled; compile it first");
  return *built;
}

Compiled& Model::State::idle() const {
  if (running) throw invalid("the model is running; its callbacks may only read it or cancel");
  return compiled();
}

Model::Model() : state_(std::make_unique<State>()) {
  state_->observer =
      std::make_shared<std::function<void()>>([this] { state_->update(state_->parts); });
  state_->replace(Parts::from({}));
}

Model::~Model() = default;

int Model::addLayer(std::shared_ptr<Layer> layer) {
  if (!layer) throw invalid("the layer is null");
  if (isCompiled()) throw invalid("the model is compiled; add layers before that");
  for (int number = 0; layer->getName().empty(); ++number) {
    const std::string name = nntrainer::cat(layer->getType(), number);
    if (!find_layer(state_->parts, name)) layer->set("name", name);
  }
  if (find_layer(state_->parts, layer->getName()))
    throw invalid("another layer is already named ", layer->getName(), "; rename one");
  layer->observe(state_->observer);
  state_->parts.layers.push_back(std::move(layer));
  return ML_ERROR_NONE;
}

int Model::compile(ExecutionMode mode) {
  if (isCompiled()) throw invalid("the model is compiled already");
  auto built = std::make_unique<Compiled>(state_->parts.describe());
  if (mode == ExecutionMode::TRAIN && built->model.optimizer() == nullptr) {
    throw invalid(
        "the model has no optimizer; set one, or to predict without one use "
        "nntrainer_model_compile or ExecutionMode::INFERENCE");
  }
  state_->parts.weights_in_save_path ? built->session.load_save_path()
                                     : built->session.load_start();
  state_->built = std::move(built);
  state_->cancellable = &state_->built->trainer;
  state_->follow_weights();
  return ML_ERROR_NONE;
}

int Model::initialize(ExecutionMode /*mode*/) {
  state_->compiled();
  return ML_ERROR_NONE;
}

bool Model::isCompiled() const { return state_->built != nullptr; }
bool Model::isRunning() const { return state_->running; }

void Model::setProperty(const Properties& properties) {
  state_->parts.settings->setProperty(properties);
}

void Model::set(const std::string& section, const std::string& key, const std::string& value) {
  const Parts& parts = state_->parts;
  const Section change{section, {{key, value}}};
  if (change.is("model")) return parts.settings->set(key, value);
  if (change.is("optimizer") || change.is("learningratescheduler"))
    return state_->replace(with_optimizer_key(parts, change));
  for (size_t mode = 0; mode < kDataSections.size(); ++mode) {
    if (!change.is(kDataSections[mode])) continue;
    if (parts.datasets[mode]) return parts.datasets[mode]->set(key, value);
    return parts.data_sections[mode]->set(key, value);
  }
  std::shared_ptr<Layer> layer;
  getLayer(section.c_str(), &layer);
  layer->set(key, value);
}

int Model::setOptimizer(std::shared_ptr<Optimizer> optimizer) {
  if (!optimizer) throw invalid("the optimizer is null");
  Parts parts = state_->parts;
  parts.optimizer = std::move(optimizer);
  state_->replace(std::move(parts));
  return ML_ERROR_NONE;
}

int Model::setDataset(DatasetModeType mode, std::shared_ptr<Dataset> dataset) {
  const auto index = static_cast<size_t>(mode);
  if (index >= kDataSections.size()) throw invalid(static_cast<int>(mode), " is no dataset mode");
  if (isCompiled()) state_->idle();
  state_->replace(with_dataset(state_->parts, index, std::move(dataset)));
  return ML_ERROR_NONE;
}

void Model::setDatasets(const std::array<std::shared_ptr<Dataset>, 3>& datasets) {
  if (isCompiled()) state_->idle();
  Parts parts = state_->parts;
  for (size_t mode = 0; mode < datasets.size(); ++mode)
    parts = with_dataset(std::move(parts), mode, datasets[mode]);
  state_->replace(std::move(parts));
}

void Model::addClass(const std::string& name) {
  state_->idle().trainer.add_class(name);
  state_->follow_weights();
}

int Model::getLayer(const char* name, std::shared_ptr<Layer>* layer) const {
  if (name == nullptr || layer == nullptr) throw invalid("the name or the layer is null");
  if (std::shared_ptr<Layer> found = find_layer(state_->parts, name)) {
    *layer = std::move(found);
    return ML_ERROR_NONE;
  }
  std::vector<std::string_view> names;
  for (const auto& known : getLayers()) names.emplace_back(known->section().name);
  throw invalid("there is no layer ", name, "; ",
                names.empty() ? "add one" : nntrainer::suggest(name, names));
}

const std::vector<std::shared_ptr<Layer>>& Model::getLayers() const { return state_->parts.layers; }

}  // namespace ml::train
