#include "model/session/input_shape.h"

#include <algorithm>

#include "base/error.h"
#include "data/files.h"
#include "data/samples/sections.h"
#include "formats/safetensors.h"
#include "layers/registry.h"
#include "model/sample_layout.h"
#include "model/settings.h"

namespace nntrainer {
namespace {

bool lacks_input(const Description& description) {
  const std::vector<Section> layers = description.layers();
  if (layers.empty() || description.find("model") == nullptr) return false;
  const Entry* type = layers[0].find("type");
  for (const std::string_view key : {"input_shape", "input_layers", "backbone"}) {
    if (layers[0].find(key) != nullptr) return false;
  }
  try {
    return type != nullptr && find_layer_type(lower_case(type->value)).min_inputs == 1;
  } catch (const Error&) {
    return false;  // building the model reports it
  }
}

/// Ours say it, and others' show it in the first matrix.
std::string shape_in_weights(const Description& description,
                             std::initializer_list<std::string_view> keys) {
  const Properties settings(*description.find("model"), model_keys());
  for (const std::string_view key : keys) {
    const std::string path = path_of(description, settings, key);
    if (extension_of(path) != ".safetensors" || !path_exists(path)) continue;
    const SafetensorsFile file{InputFile(path)};
    if (std::string shape = Meaning::input_shape(file.metadata()); !shape.empty()) return shape;
    for (const Section& layer : description.layers()) {
      for (const auto& [name, front] : {std::pair{".weight", ""}, {".weight_ih_l0", "1:-1:"}}) {
        const auto found = file.tensors().find(lower_case(layer.name) + name);
        if (found != file.tensors().end() && found->second.shape.rank() == 2)
          return cat(front, found->second.shape[1]);
      }
      if (layer.find("type") == nullptr || lower_case(layer.find("type")->value) != "input") break;
    }
  }
  return "";
}

/// What the model would take with that shape, or nothing if it cannot be built so.
std::optional<SampleLayout> layout_with(Description description, std::string shape) {
  description.input_shape = std::move(shape);
  try {
    return sample_layout(Model(std::move(description)).network());
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string shape_in_samples(const Description& description, std::string_view section,
                             bool labelled, bool may_lack) {
  const Properties keys = data_section(description, section);
  const std::vector<std::string> paths = paths_of(description, keys, "path");
  if (paths.size() != 1 || (may_lack && !path_exists(paths[0]))) return "";
  const Properties train_set = data_section(description, "train_set");
  SampleRequest request{.layout = {}, .labelled = labelled && !train_set.has("label")};
  request.preprocessing.apply(train_set);
  // Which columns are labels depends on the outputs, which seldom depend on the input.
  const std::optional<SampleLayout> of_steps = layout_with(description, "1:-1:1");
  const bool takes_steps =
      of_steps && !of_steps->labels.empty() && is_known(of_steps->labels[0].shape);
  request.layout = takes_steps ? *of_steps
                               : layout_with(description, "1")
                                     .value_or(SampleLayout{{}, {{"the label", DType::kF32, {1}}}});
  request.layout.inputs = {{"the input", DType::kF32, {kUnknown}}};
  if (train_set.has("label")) request.layout.labels.clear();
  const DatasetPtr samples =
      open_samples(paths, paths_of(description, keys, "labels"), keys, request);
  const Shape shape = samples->layout().inputs.front().shape;
  const int64_t window = request.preprocessing.window;
  if (shape.rank() <= 1 && (window > 0 || takes_steps))
    return cat("1:", window > 0 ? window : -1, ":", shape.count());
  if (shape.rank() == 3 && shape[0] > 4 && shape[2] <= 4)
    return to_string(Shape{shape[2], shape[0], shape[1]});
  if (shape.rank() == 2 && takes_steps) return cat("1:-1:", shape[1]);
  return shape.rank() == 0 ? "1" : to_string(shape);
}

}  // namespace

Description with_input_shape(Description description, Use use) {
  if (!lacks_input(description)) return description;
  const bool is_partial = description.find("model")->find("partial_weights") != nullptr;
  std::string shape =
      is_partial ? "" : shape_in_weights(description, {"weights", "delta", "checkpoint"});
  if (shape.empty()) {
    const std::string saved =
        shape_in_weights(description, {"save", "save_path", "save_delta", "save_best_path"});
    if (use == Use::kTrain || saved.empty())
      shape =
          shape_in_samples(description, "train_set", true, use != Use::kTrain || !saved.empty());
    if (shape.empty()) shape = saved;
  }
  if (shape.empty()) shape = shape_in_samples(description, "test_set", use != Use::kPredict, true);
  description.input_shape = shape;
  return description;
}

}  // namespace nntrainer
