#include "data/preprocessing/preprocessing.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <set>

#include "base/json.h"
#include "data/samples/batch_reader.h"
#include "data/samples/class_names.h"

namespace nntrainer {
namespace {

std::vector<std::string> texts(const Json& list) {
  std::vector<std::string> all;
  for (const Json& item : list.items()) all.push_back(item.text());
  return all;
}

std::vector<double> reals(const Json& list) {
  std::vector<double> all;
  for (const Json& item : list.items()) all.push_back(item.real());
  return all;
}

std::vector<std::string> sorted(std::vector<std::string> names) {
  std::sort(names.begin(), names.end());
  return names;
}

/// Welford's running mean and sum of squared deviations.
struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;

  void add(double x) {
    const double step = x - mean;
    mean += step / ++count;
    squares += step * (x - mean);
  }

  /// A column that is constant, up to rounding, is only centred.
  double deviation() const {
    const double value = std::sqrt(squares / count);
    return value > std::max<double>(FLT_EPSILON * std::abs(mean), FLT_MIN) ? value : 1;
  }
};

std::vector<std::string> listed_classes(const Properties& train_set) {
  std::vector<std::string> classes = split(train_set.text("classes"), ',');
  const std::set<std::string> distinct(classes.begin(), classes.end());
  if (distinct.size() < classes.size() || distinct.contains(""))
    throw train_set.error("classes", "has an empty or repeated name");
  return classes;
}

Scaling given_scaling(const Properties& train_set) {
  if (train_set.flag("standardize"))
    throw train_set.error("standardize",
                          "measures what mean and std give; remove one or the other");
  Scaling scaling;
  if (train_set.has("mean")) scaling.mean = train_set.reals("mean");
  if (train_set.has("std")) scaling.deviation = train_set.reals("std");
  for (const double deviation : scaling.deviation) {
    if (deviation <= 0) throw train_set.error("std", "must be above 0");
  }
  return scaling;
}

}  // namespace

ScalingGroups::ScalingGroups(const Shape& shape) {
  const bool channels = shape.rank() == 3 && shape[0] > 1;
  count = channels ? shape[0] : shape.rank() == 0 ? 1 : shape[-1];
  run = channels ? shape.count(1, 3) : 1;
}

void Preprocessing::apply(const Properties& train_set) {
  if (train_set.has("classes")) classes = listed_classes(train_set);
  if (train_set.has("mean") || train_set.has("std")) scalings = {given_scaling(train_set)};
  if (train_set.has("resize")) resize = train_set.flag("resize");
  if (train_set.has("window")) window = train_set.integer("window");
  if (train_set.has("window_stride")) window_stride = train_set.integer("window_stride");
}

void Preprocessing::learn_columns(const Dataset& train, const Dataset* valid) {
  const std::vector<std::string>& columns = train.input_columns();
  if (columns.empty()) return;
  if (valid != nullptr && valid->input_columns() != columns &&
      sorted(valid->input_columns()) == sorted(columns)) {
    throw invalid("its columns stand in another order than the training set's; use the same")
        .at(valid->layout().inputs.front().name);
  }
  input_columns = columns;
  label_columns = train.label_columns();
}

void Preprocessing::learn_classes(const Dataset& samples, const Field& label) {
  if (samples.class_names().empty()) return;
  const size_t room = class_room(label);
  std::vector<std::string> fresh = samples.class_names();
  sort_class_names(fresh);
  const std::set<std::string> known(classes.begin(), classes.end());
  const bool all_new =
      std::erase_if(fresh, [&](const std::string& name) { return known.contains(name); }) == 0;
  if (classes.size() + fresh.size() <= room) {
    classes.insert(classes.end(), fresh.begin(), fresh.end());
  } else if (all_new && fresh.size() > room) {
    throw invalid(too_many_classes(fresh, label))
        .at(samples.layout().labels.empty() ? "" : samples.layout().labels.front().name);
  } else if (all_new && fresh.size() > 1) {
    classes = fresh;
  }
  // A class that is left without an output is refused, with its row, when it is read.
}

std::string Preprocessing::to_json() const {
  std::vector<JsonObject> scaling_objects;
  scaling_objects.reserve(scalings.size());
  for (const Scaling& scaling : scalings)
    scaling_objects.push_back(JsonObject().add("mean", scaling.mean).add("std", scaling.deviation));
  return to_string(JsonObject()
                       .add("classes", classes)
                       .add("input_columns", input_columns)
                       .add("label_columns", label_columns)
                       .add("scalings", scaling_objects)
                       .add("resize", resize ? 1 : 0)
                       .add("window", window)
                       .add("window_stride", window_stride));
}

Preprocessing Preprocessing::from_json(std::string_view text) {
  const Json json = Json::parse(text);
  Preprocessing stored{.classes = texts(json["classes"]),
                       .input_columns = texts(json["input_columns"]),
                       .label_columns = texts(json["label_columns"]),
                       .resize = json["resize"].integer() != 0,
                       .window = json["window"].integer(),
                       .window_stride = json["window_stride"].integer()};
  for (const Json& scaling : json["scalings"].items())
    stored.scalings.push_back({reals(scaling["mean"]), reals(scaling["std"])});
  if (stored.window < 0 || stored.window_stride < 1) throw invalid("the stored window is damaged");
  return stored;
}

std::vector<Scaling> measure_scalings(Dataset& samples) {
  const std::vector<Field>& inputs = samples.layout().inputs;
  std::vector<std::vector<Moments>> moments(inputs.size());
  for (BatchReader reader(samples, 1); !reader.done();) {
    const Batch& batch = reader.next();
    for (size_t k = 0; k < inputs.size(); ++k) {
      if (inputs[k].dtype != DType::kF32 || inputs[k].index_limit > 0) continue;
      const ScalingGroups groups(inputs[k].shape);
      moments[k].resize(groups.count);
      const float* x = batch.inputs[k].data();
      for (int64_t i = 0, count = batch.inputs[k].count(); i < count; ++i)
        moments[k][i / groups.run % groups.count].add(x[i]);
    }
  }
  std::vector<Scaling> scalings(inputs.size());
  for (size_t k = 0; k < inputs.size(); ++k) {
    if (!moments[k].empty()) scalings[k] = {{}, {}};
    for (const Moments& group : moments[k]) {
      scalings[k].mean.push_back(group.mean);
      scalings[k].deviation.push_back(group.deviation());
    }
  }
  return scalings;
}

}  // namespace nntrainer
