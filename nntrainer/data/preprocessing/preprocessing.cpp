#include "data/preprocessing/preprocessing.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/json.h"
#include "data/preprocessing/image.h"
#include "data/samples/class_names.h"

namespace nntrainer {
namespace {

std::vector<std::string> texts(const Json& list) {
  std::vector<std::string> all;
  for (const Json& item : list.items()) all.push_back(item.text());
  return all;
}

std::vector<std::string> sorted(std::vector<std::string> names) {
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<std::string> listed_classes(const Properties& train_set) {
  std::vector<std::string> classes = split(train_set.text("classes"), ',');
  for (std::string& name : classes) name = composed(name);
  const std::set<std::string> distinct(classes.begin(), classes.end());
  if (distinct.size() < classes.size() || distinct.contains(""))
    throw train_set.error("classes", "has an empty or repeated name");
  for (const std::string& name : classes) {
    if (!is_utf8(name)) throw train_set.error("classes", "is not UTF-8");
  }
  return classes;
}

/// Whether an output would get another class than it had. A wholly new set is a new task.
bool reassigns(const std::vector<std::string>& known, const std::vector<std::string>& listed) {
  const std::set<std::string> names(known.begin(), known.end());
  const auto is_known = [&](const std::string& name) {
    return known.empty() ? whole_number(name).has_value() : names.contains(name);
  };
  if (known.empty() ? !std::ranges::all_of(listed, is_known)
                    : std::ranges::none_of(listed, is_known))
    return false;
  for (size_t k = 0; k < listed.size() && (known.empty() || k < known.size()); ++k) {
    if (listed[k] != class_name(known, static_cast<int64_t>(k))) return true;
  }
  return false;
}

/// A list of one number stands for all groups.
bool same_numbers(const std::vector<double>& a, const std::vector<double>& b) {
  if (a.size() != b.size() && a.size() != 1 && b.size() != 1) return false;
  for (size_t k = 0; k < std::max(a.size(), b.size()); ++k) {
    if (static_cast<float>(a[k % a.size()]) != static_cast<float>(b[k % b.size()])) return false;
  }
  return true;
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
  scaling.precise = scaling.is_beyond(kFarFromZero);
  return scaling;
}

}  // namespace

bool Scaling::is_beyond(double deviations) const {
  for (size_t k = 0; k < std::max(mean.size(), deviation.size()); ++k) {
    if (std::abs(mean[k % mean.size()]) > deviations * deviation[k % deviation.size()]) return true;
  }
  return false;
}

ScalingGroups::ScalingGroups(const Shape& shape) {
  const bool channels = shape.rank() == 3 && shape[0] > 1;
  count = channels ? shape[0] : shape.rank() == 0 ? 1 : shape[-1];
  run = channels ? shape.count(1, 3) : 1;
}

ScalingGroups::ScalingGroups(const Shape& shape, const Scaling& scaling) : ScalingGroups(shape) {
  if (is_channels_last(shape) && shape[2] == 3 &&
      std::max(scaling.mean.size(), scaling.deviation.size()) == 3) {
    count = 3;
    run = 1;
  }
}

std::string column_key(const std::string& name) { return lower_case(composed(name)); }

std::vector<size_t> find_columns(const std::vector<std::string>& wanted,
                                 const std::vector<std::string>& given) {
  std::multimap<std::string, size_t> positions;
  for (const std::string& name : given) {
    if (!is_utf8(name)) throw invalid("the name of column ", positions.size() + 1, " is not UTF-8");
    positions.emplace(column_key(name), positions.size());
  }
  std::vector<size_t> order;
  for (const std::string& name : wanted) {
    const size_t count = positions.count(column_key(name));
    if (count != 1) {
      throw invalid("the model takes the columns ", some_of(wanted), ", but these samples have ",
                    count == 0 ? "no" : "more than one", " column ", name, "; use the same names");
    }
    order.push_back(positions.find(column_key(name))->second);
  }
  return order;
}

void Preprocessing::apply(const Properties& train_set) {
  if (train_set.has("classes")) classes = listed_classes(train_set);
  if (train_set.has("mean") || train_set.has("std")) scalings = {given_scaling(train_set)};
  if (train_set.has("missing")) missing = train_set.word("missing");
  if (train_set.has("sample_rate")) sample_rate = train_set.integer("sample_rate");
  if (train_set.has("resize")) resize = train_set.flag("resize");
  if (train_set.has("window")) window = train_set.integer("window");
  if (train_set.has("window_stride")) window_stride = train_set.integer("window_stride");
  if (train_set.has("window_stride") && window == 0)
    throw train_set.error("window_stride", "needs window");
}

void Preprocessing::apply_to_trained(const Properties& train_set) {
  constexpr std::string_view kAdvice = "; remove the key, or train from new weights";
  Preprocessing asked = *this;
  asked.apply(train_set);
  if (train_set.has("classes") && reassigns(classes, asked.classes)) {
    throw train_set.error("classes", "differs from the order that the weights were trained with, ",
                          classes.empty() ? "0, 1 and so on" : some_of(classes), kAdvice);
  }
  if (sample_rate != 0 && asked.sample_rate != sample_rate)
    throw train_set.error("sample_rate", "differs from the weights' ", sample_rate, kAdvice);
  // The model file does not list the classes that were added later.
  if (std::ranges::mismatch(asked.classes, classes).in1 == asked.classes.end())
    asked.classes = classes;
  if (train_set.flag("standardize") && scalings.empty())
    throw train_set.error("standardize", "is new to weights that were trained on raw samples",
                          kAdvice);
  const Scaling known = scalings.empty() ? Scaling() : scalings.front();
  const Scaling given = asked.scalings.empty() ? Scaling() : asked.scalings.front();
  if (!same_numbers(known.mean, given.mean) || !same_numbers(known.deviation, given.deviation)) {
    throw train_set.error(train_set.has("mean") && !same_numbers(known.mean, given.mean) ? "mean"
                          : train_set.has("std")                                         ? "std"
                                                                                         : "mean",
                          "differs from what the weights were trained with, a mean of ",
                          join(known.mean, ", "), " and a std of ", join(known.deviation, ", "),
                          kAdvice);
  }
  asked.scalings = scalings;
  *this = std::move(asked);
}

void Preprocessing::learn_columns(const Dataset& train, const Dataset* valid) {
  const std::vector<std::string>& columns = train.input_columns();
  if (!table) table = train.table_facts();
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

bool Preprocessing::needs_second_version() const {
  return std::ranges::count(scalings, true, &Scaling::precise) > 0 ||
         table.value_or(TableFacts()) != TableFacts() || missing != "error" || sample_rate != 0;
}

std::string Preprocessing::to_json() const {
  std::vector<JsonObject> scaling_objects;
  scaling_objects.reserve(scalings.size());
  for (const Scaling& scaling : scalings) {
    scaling_objects.push_back(JsonObject().add("mean", scaling.mean).add("std", scaling.deviation));
    if (scaling.precise) scaling_objects.back().add("precise", 1);
  }
  JsonObject all;
  all.add("classes", classes)
      .add("input_columns", input_columns)
      .add("label_columns", label_columns)
      .add("scalings", scaling_objects)
      .add("resize", resize ? 1 : 0)
      .add("window", window)
      .add("window_stride", window_stride);
  if (table && !table->categories.empty()) all.add("categories", table->categories);
  if (table && table->label_is_first) all.add("label_is_first", 1);
  if (missing != "error") all.add("missing", missing).add("means", means);
  if (sample_rate != 0) all.add("sample_rate", sample_rate);
  return to_string(all);
}

Preprocessing Preprocessing::from_json(std::string_view text) {
  const Json json = Json::parse(text);
  Preprocessing stored{.classes = texts(json["classes"]),
                       .input_columns = texts(json["input_columns"]),
                       .label_columns = texts(json["label_columns"]),
                       .resize = json["resize"].integer() != 0,
                       .window = json["window"].integer(),
                       .window_stride = json["window_stride"].integer()};
  for (const Json& scaling : json["scalings"].items()) {
    stored.scalings.push_back(
        {scaling["mean"].reals(), scaling["std"].reals(), scaling.has("precise")});
    if (stored.scalings.back().mean.empty() || stored.scalings.back().deviation.empty())
      throw invalid("the stored scaling is damaged");
  }
  for (std::string& name : stored.classes) name = composed(name);
  stored.table = {.label_is_first = json.has("label_is_first")};
  for (const Json& words :
       json.has("categories") ? json["categories"].items() : std::vector<Json>())
    stored.table->categories.push_back(texts(words));
  if (json.has("missing")) {
    stored.missing = json["missing"].text();
    stored.means = json["means"].reals();
  }
  if (json.has("sample_rate")) stored.sample_rate = json["sample_rate"].integer();
  if (stored.window < 0 || stored.window_stride < 1) throw invalid("the stored window is damaged");
  return stored;
}

}  // namespace nntrainer
