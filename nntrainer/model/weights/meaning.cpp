#include "model/weights/meaning.h"

#include <algorithm>

#include "base/json.h"
#include "data/samples/class_names.h"
#include "data/samples/sections.h"
#include "model/language_model.h"

namespace nntrainer {
namespace {

constexpr const char* kPreprocessingKey = "nntrainer.preprocessing";
constexpr const char* kHeadWidthKey = "nntrainer.head_width";
constexpr const char* kMeasurementsKey = "nntrainer.measurements";
constexpr const char* kInputShapeKey = "nntrainer.input_shape";
constexpr const char* kOldClassesKey = "nntrainer.old_classes";
constexpr const char* kStatisticsKey = "nntrainer.class_statistics";
constexpr const char* kLayersKey = "nntrainer.layers";

Measurements read_measurements(const std::string& text) {
  Measurements all;
  for (const auto& [name, json] : Json::parse(text).members()) {
    const Measurement each{json["offset"].reals(), json["scale"].reals()};
    if (each.offset.empty() || each.offset.size() != each.scale.size() ||
        std::ranges::min(each.scale) <= 0) {
      throw invalid("the stored measurement of the ", name, " is damaged");
    }
    all[name] = each;
  }
  return all;
}

std::string to_text(const Measurements& measurements) {
  JsonObject all;
  for (const auto& [name, each] : measurements)
    all.add(name, JsonObject().add("offset", each.offset).add("scale", each.scale));
  return to_string(all);
}

LayerKeys read_layers(const std::string& text) {
  LayerKeys all;
  for (const auto& [layer, keys] : Json::parse(text).members()) {
    auto& found = all[layer];
    for (const auto& [key, value] : keys.members()) found[key] = value.text();
  }
  return all;
}

std::string to_text(const LayerKeys& layers) {
  JsonObject all;
  for (const auto& [layer, keys] : layers) {
    JsonObject object;
    for (const auto& [key, value] : keys) object.add(key, value);
    all.add(layer, object);
  }
  return to_string(all);
}

bool go_by_their_numbers(const std::vector<std::string>& classes) {
  for (size_t k = 0; k < classes.size(); ++k) {
    if (classes[k] != cat(k)) return false;
  }
  return true;
}

}  // namespace

Meaning::Stored Meaning::read(Metadata metadata) {
  Stored stored;
  Meaning& meaning = stored.meaning;
  if (const auto item = metadata.extract(kPreprocessingKey))
    meaning.preprocessing = Preprocessing::from_json(item.mapped());
  if (const auto item = metadata.extract(kHeadWidthKey))
    meaning.head_width = parse_integer(item.mapped());
  if (const auto item = metadata.extract(kOldClassesKey))
    meaning.old_classes = parse_integer(item.mapped());
  if (auto item = metadata.extract(kStatisticsKey))
    meaning.statistics = std::make_shared<std::string>(std::move(item.mapped()));
  if (const auto item = metadata.extract(kMeasurementsKey))
    stored.measurements = read_measurements(item.mapped());
  if (const auto item = metadata.extract(kLayersKey)) stored.layers = read_layers(item.mapped());
  meaning.trained = meaning.preprocessing.has_value();
  std::erase_if(metadata, [](const auto& item) {
    return item.first.starts_with("nntrainer.") || item.first == "format";
  });
  meaning.others = std::move(metadata);
  return stored;
}

Metadata Meaning::write(const Model& model) const {
  Metadata metadata = others;
  const Measurements& measurements = model.description().measurements;
  if (preprocessing) metadata[kPreprocessingKey] = preprocessing->to_json();
  if (head_width > 0) metadata[kHeadWidthKey] = cat(head_width);
  if (old_classes > 0) metadata[kOldClassesKey] = cat(old_classes);
  if (statistics) metadata[kStatisticsKey] = *statistics;
  if (!model.description().input_shape.empty())
    metadata[kInputShapeKey] = model.description().input_shape;
  if (const auto& language = model.network().language) {
    metadata[kAlphaKey] = cat(language->lora_alpha());
  } else if (trained) {
    metadata[kLayersKey] = to_text(layer_keys(model.description()));
  }
  if (!measurements.empty()) metadata[kMeasurementsKey] = to_text(measurements);
  if (!measurements.empty() || (preprocessing && preprocessing->needs_second_version()))
    metadata[kVersionKey] = kSecondVersion;
  return metadata;
}

int64_t Meaning::working_bytes(const Metadata& metadata) {
  // The text is parsed, copied and escaped. With many column names that took 12 times its size.
  constexpr int64_t kBytesPerCharacter = 16;
  constexpr int64_t kFreeCharacters = 32 << 10;
  int64_t characters = 0;
  for (const auto& [key, value] : metadata) {
    // The statistics are a few long strings, which take a quarter of that.
    if (key == kStatisticsKey)
      characters += std::ssize(value) / 4;
    else if (key != kLayersKey)
      characters += std::ssize(value);  // the plans' allowance covers those
  }
  return kBytesPerCharacter * std::max<int64_t>(0, characters - kFreeCharacters);
}

std::string Meaning::input_shape(const Metadata& metadata) {
  const auto found = metadata.find(kInputShapeKey);
  return found != metadata.end() ? found->second : "";
}

void Meaning::require_fits_bin(const Description& description, const std::string& path) const {
  const auto refuse = [&](std::string_view what, std::string_view otherwise) {
    return invalid("a .bin file has no room for ", what, "; end the name in .safetensors",
                   otherwise)
        .at(path);
  };
  if (head_width > 0) throw refuse("the classes that were added", "");
  if (std::ranges::any_of(description.measurements,
                          [](const auto& item) { return item.first.starts_with("label"); }))
    throw refuse("the scale of the labels", "");
  if (!preprocessing) return;
  if (preprocessing->table && !preprocessing->table->categories.empty())
    throw refuse("the categories", "");
  if (!preprocessing->means.empty() && preprocessing->missing != "drop")
    throw refuse("the means that stand in for missing numbers", "");
  const Properties train_set = data_section(description, "train_set");
  Preprocessing listed;
  listed.apply(train_set);
  if (listed.classes != preprocessing->classes && !go_by_their_numbers(preprocessing->classes)) {
    throw refuse("class names", cat(", or list them in classes under [train_set]: ",
                                    some_of(preprocessing->classes)));
  }
  if (listed.scalings.empty() != preprocessing->scalings.empty())
    throw refuse("the statistics of the samples", ", or give mean and std in place of standardize");
  Preprocessing(*preprocessing).apply_to_trained(train_set);
}

}  // namespace nntrainer
