#include "model/training/preparation.h"

#include <algorithm>

#include "base/system/optional_library.h"
#include "data/preprocessing/prepared.h"
#include "data/preprocessing/readers.h"
#include "data/preprocessing/statistics.h"
#include "data/samples/batch_reader.h"
#include "data/samples/class_names.h"
#include "data/samples/sections.h"
#include "model/sample_layout.h"

namespace nntrainer {
namespace {

DatasetPtr borrowed(Dataset* samples) { return {DatasetPtr(), samples}; }

Properties train_set_of(const Model& model) {
  return data_section(model.description(), "train_set");
}

Split split_for_validation(const Model& model, const DatasetPtr& train, const SampleLayout& layout,
                           const Preprocessing& preprocessing, bool by_class) {
  const double share = train_set_of(model).real("valid_split");
  const Field* label = by_class && !layout.labels.empty() ? &layout.labels.front() : nullptr;
  if (share == 0) return {train, nullptr};
  const Random random = Random(model.settings().integer("seed")).fork("split");
  const bool has_windows = needs_windows(*train, layout, preprocessing);
  if (train->recording_starts().size() > 1) {
    return optional_library<RecordingLibrary>().split_recordings(
        train, share, has_windows ? preprocessing.window : 1, random, label);
  }
  return has_windows
             ? split_windows(train, share, preprocessing.window, preprocessing.window_stride, label)
             : split_at_random(train, share, random, label);
}

}  // namespace

SampleLayout layout_for(const Model& model, Use use) {
  SampleLayout layout = sample_layout(model.network());
  if (use == Use::kPredict) layout.labels.clear();
  return layout;
}

Preprocessing preprocessing_for(const Model& model, const Meaning& meaning, Use use) {
  Preprocessing preprocessing = meaning.preprocessing.value_or(Preprocessing());
  const Properties train_set = train_set_of(model);
  if (!meaning.trained) {
    preprocessing.apply(train_set);
    if (meaning.head_width > 0) preprocessing.classes = meaning.preprocessing->classes;
  } else if (use == Use::kTrain) {
    preprocessing.apply_to_trained(train_set);
  } else {
    preprocessing.resize |= train_set.flag("resize");
    if (train_set.has("missing")) preprocessing.missing = train_set.word("missing");
    if (preprocessing.sample_rate == 0 && train_set.has("sample_rate"))
      preprocessing.sample_rate = train_set.integer("sample_rate");
    if (train_set.has("window_stride"))
      preprocessing.window_stride = train_set.integer("window_stride");
    if (preprocessing.classes.empty() && train_set.has("classes")) {
      Preprocessing named = preprocessing;
      named.apply(train_set);
      preprocessing.classes = named.classes;
    }
  }
  if (const int64_t rate = model.network().sample_rate; rate != 0) {
    if (train_set.has("sample_rate") && train_set.integer("sample_rate") != rate)
      throw train_set.error("sample_rate", "differs from the spectrogram's ", rate, "; remove it");
    preprocessing.sample_rate = rate;
  }
  // Each sample of a prediction needs its answer.
  if (use == Use::kPredict && preprocessing.missing == "drop") preprocessing.missing = "mean";
  for (const std::string_view key : {"mean", "std"}) {
    if (train_set.has(key) && !can_be_scaled(sample_layout(model.network()).inputs.front()))
      throw train_set.error(key, "cannot apply to the first input, which takes whole numbers");
  }
  return preprocessing;
}

DatasetPtr prepare_as_trained(const Model& model, const Meaning& meaning, Dataset& samples,
                              Use use) {
  Preprocessing preprocessing = preprocessing_for(model, meaning, use);
  const Properties train_set = train_set_of(model);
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
      throw invalid("the labels are names, but the weights hold no names and these samples do not ",
                    "show every class; list them in order in classes under [train_set]")
          .at(name_of(samples));
    }
  }
  return prepared(arranged(borrowed(&samples), layout, preprocessing), layout, preprocessing);
}

bool validates(const Model& model, const Dataset* valid) {
  const Properties train_set = train_set_of(model);
  const bool splits = train_set.real("valid_split") > 0;
  if (!splits || valid == nullptr) return splits || valid != nullptr;
  // As for any key, what a call or an option gives overrides the model file.
  const Section* valid_set = model.description().find("valid_set");
  const Entry* path = valid_set != nullptr ? valid_set->find("path") : nullptr;
  if (train_set.section().find("valid_split")->line > 0 && (path == nullptr || path->line == 0))
    return true;
  throw train_set.error("valid_split",
                        "cannot apply beside other validation samples; give one or the other");
}

Split prepare_for_training(const Model& model, Meaning& meaning, Dataset& train, Dataset* valid,
                           bool by_class) {
  const SampleLayout layout = layout_for(model, Use::kTrain);
  const Properties train_set = train_set_of(model);
  Preprocessing preprocessing = preprocessing_for(model, meaning, Use::kTrain);
  preprocessing.learn_columns(train, valid);
  const std::vector<std::string> known = preprocessing.classes;
  if (!train_set.has("classes") && !layout.labels.empty())
    preprocessing.learn_classes(train, layout.labels.front());
  if (std::ranges::mismatch(known, preprocessing.classes).in1 != known.end()) {
    meaning.statistics.reset();  // it is a new task
    meaning.old_classes = 0;
  } else if (meaning.trained && meaning.old_classes == 0 &&
             known.size() < preprocessing.classes.size()) {
    meaning.old_classes = std::ssize(known);
  }
  if (preprocessing.missing != "error" && preprocessing.means.empty())
    preprocessing.means = optional_library<RecordingLibrary>().measure_means(train);
  const DatasetPtr samples = arranged(borrowed(&train), layout, preprocessing);
  // Samples that cannot fit are refused before the split reads any.
  prepared(samples, layout, preprocessing);
  const Split split = valid != nullptr
                          ? Split{samples, arranged(borrowed(valid), layout, preprocessing)}
                          : split_for_validation(model, samples, layout, preprocessing, by_class);
  if (train_set.flag("standardize") && preprocessing.scalings.empty())
    preprocessing.scalings = measure_scalings(split.train, layout, preprocessing);
  meaning.preprocessing = preprocessing;
  meaning.trained = true;
  return {prepared(split.train, layout, preprocessing),
          split.valid ? prepared(split.valid, layout, preprocessing) : nullptr};
}

int64_t least_last_batch(const Model& model, int64_t batch_size) {
  // The variance of n values is too small by the share 1 / n.
  constexpr int64_t kEnoughValues = 16;
  const std::optional<BatchStatistics>& fewest = model.network().batch_statistics;
  if (!fewest) return 1;
  const int64_t enough = ceil_div(kEnoughValues, fewest->values);
  return std::max(ceil_div(2, fewest->values), std::min(enough, ceil_div(batch_size, 2)));
}

int64_t reading_bytes(const Dataset& prepared_samples, const Dataset* valid) {
  const int64_t bytes =
      prepared_samples.held_bytes() + (valid != nullptr ? valid->held_bytes() : 0);
  return std::max<int64_t>(0, bytes - Model::kFreeSampleBytes);
}

void decode_ahead(Model& model, Dataset& prepared_samples) {
  if (prepared_samples.size() == kUnknown) return;
  model.spare_memory();
  BatchReader(prepared_samples, 1).next();
}

void expect_extents(Model& model, const Dataset& prepared_samples) {
  const std::vector<Port>& ports = model.network().inputs;
  if (model.network().language)
    model.expect_extent(kLengthSymbol, prepared_samples.layout().inputs[0].shape[0]);
  for (size_t k = 0; k < ports.size(); ++k) {
    for (int axis = 1; axis < ports[k].value.rank(); ++axis) {
      const Dim& extent = ports[k].value.dim(axis);
      if (!extent.is_constant())
        model.expect_extent(to_string(extent), prepared_samples.layout().inputs[k].shape[axis - 1]);
    }
  }
}

void plan_batches(Model& model, Task task, const Dataset& prepared_samples, int64_t batch_size) {
  expect_extents(model, prepared_samples);
  const int64_t size = prepared_samples.size() == kUnknown ? batch_size : prepared_samples.size();
  const int64_t least =
      task == Task::kTrain && size > batch_size ? least_last_batch(model, batch_size) : 1;
  if (size >= batch_size) model.plan(task, batch_size);
  if (size % batch_size >= least) model.plan(task, size % batch_size);
}

}  // namespace nntrainer
