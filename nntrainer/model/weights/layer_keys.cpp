#include "model/weights/layer_keys.h"

#include <algorithm>
#include <set>

#include "layers/registry.h"

namespace nntrainer {
namespace {

constexpr const char* kAlpha = "lora_alpha";

/// False for keys that only training reads, that the tensors' shapes show, or that say where a
/// layer stands among the others.
bool decides_results(const Key& key) {
  static const std::set<std::string_view> kOthers = {"backbone",
                                                     "cell_state_zoneout_rate",
                                                     "clip_grad_by_norm",
                                                     "dropout",
                                                     "dropout_rate",
                                                     "filters",
                                                     "flatten",
                                                     "flip_direction",
                                                     "hidden_state_zoneout_rate",
                                                     "input_layers",
                                                     "input_shape",
                                                     "lora",
                                                     "lora_alpha",
                                                     "lora_rank",
                                                     "model_path",
                                                     "momentum",
                                                     "num_class",
                                                     "random_translate",
                                                     "return_sequences",
                                                     "shared_from",
                                                     "target_shape",
                                                     "type",
                                                     "typical_extent",
                                                     "unit"};
  const std::string_view name = key.name;
  return !kOthers.contains(name) && !key.help.starts_with("has no effect") &&
         !name.starts_with("train") && !name.starts_with("weight_regularizer") &&
         !name.ends_with("_initializer") && !name.ends_with("_decay");
}

std::string spelling(const Key& key, std::string_view value) {
  if (value.starts_with('[') && value.ends_with(']')) value = value.substr(1, value.size() - 2);
  std::vector<std::string> items = split(normal_spelling(value), ',');
  if (key.kind == Kind::kPair && items.size() == 2 && items[0] == items[1]) items.pop_back();
  return join(items, ",");
}

std::map<std::string, std::string> keys_of(const Section& layer) {
  const LayerType& type = find_layer_type(lower_case(layer.find("type")->value));
  const Keys keys = type.keys + common_layer_keys();
  const bool only_trains = type.help.starts_with("In training");
  std::map<std::string, std::string> found;
  for (const Key& key : only_trains ? Keys() : keys) {
    const Entry* entry = layer.find(key.name);
    if (entry != nullptr && decides_results(key) &&
        spelling(key, entry->value) != spelling(key, key.fallback)) {
      found.emplace(key.name, spelling(key, entry->value));
    }
  }
  if (layer.find("lora") != nullptr || layer.find("lora_rank") != nullptr) {
    const Properties properties(layer, keys);
    found[kAlpha] = normal_spelling(properties.text(properties.has(kAlpha) ? kAlpha : "lora_rank"));
  }
  return found;
}

/// A model may give logits in one file and probabilities in another.
bool only_final_step_differs(const std::string& key, const std::set<std::string>& values) {
  return key == "activation" && values.contains("") &&
         (values.contains("softmax") || values.contains("sigmoid"));
}

}  // namespace

std::string normal_spelling(std::string_view value) {
  std::vector<std::string> items = split(lower_case(value), ',');
  for (std::string& item : items) {
    try {
      item = format_real(parse_real(item));
    } catch (const Error&) {
      item = item == "true" ? "1" : item == "false" ? "0" : item;
    }
  }
  return join(items, ",");
}

LayerKeys layer_keys(const Description& description) {
  LayerKeys all;
  for (const Section& layer : description.layers()) all[lower_case(layer.name)] = keys_of(layer);
  return all;
}

void require_same_keys(const LayerKeys& stored, const Description& description, bool partial) {
  const std::vector<Section> layers = description.layers();
  for (const Section& layer : layers) {
    const auto found = stored.find(lower_case(layer.name));
    if (found == stored.end()) continue;
    std::map<std::string, std::pair<std::string, std::string>> values;
    for (const auto& [key, value] : found->second) values[key].first = value;
    for (const auto& [key, value] : keys_of(layer)) values[key].second = value;
    // A loss layer may follow the last one that computes.
    const bool is_last = &layers.back() - &layer <= 1;
    for (const auto& [key, both] : values) {
      const auto& [was, is] = both;
      const bool both_have_adapters = !was.empty() && !is.empty();
      if (was == is || (key == kAlpha ? !both_have_adapters : partial) ||
          (is_last && only_final_step_differs(key, {was, is}))) {
        continue;
      }
      throw invalid("these weights were trained with ",
                    was.empty() ? cat("the default ", key) : cat(key, " = ", was), " in [",
                    layer.name, "], but the model has ", is.empty() ? "the default" : is,
                    "; set the same",
                    key == kAlpha ? "" : ", or use --partial to take them into another model");
    }
  }
}

}  // namespace nntrainer
