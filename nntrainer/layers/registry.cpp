#include "layers/registry.h"
#include "base/system/process.h"

#include <array>
#include <map>
#include <mutex>

namespace nntrainer {

// Each is defined in the file of its name, in types/ but for the first.
std::vector<LayerType> activation_layers();
std::vector<LayerType> batch_normalization_layers();
std::vector<LayerType> convolution_layers();
std::vector<LayerType> arithmetic_layers();
std::vector<LayerType> dropout_layers();
std::vector<LayerType> centroid_knn_layers();
std::vector<LayerType> fully_connected_layers();
std::vector<LayerType> input_layers();
std::vector<LayerType> recurrent_layers();
std::vector<LayerType> attention_layers();
std::vector<LayerType> multi_head_attention_layers();
std::vector<LayerType> layer_normalization_layers();
std::vector<LayerType> loss_layers();
std::vector<LayerType> lookup_layers();
std::vector<LayerType> preprocess_layers();
std::vector<LayerType> augment_layers();
std::vector<LayerType> spectrogram_layers();
std::vector<LayerType> shape_layers();
std::vector<LayerType> upsample_layers();
std::vector<LayerType> pooling_layers();
std::vector<LayerType> backbone_layers();

const std::vector<LayerType>& built_in_layers() {
  static const std::vector<LayerType> table = [] {
    std::vector<LayerType> types;
    for (const auto family : {
             input_layers,
             fully_connected_layers,
             convolution_layers,
             pooling_layers,
             batch_normalization_layers,
             layer_normalization_layers,
             recurrent_layers,
             attention_layers,
             multi_head_attention_layers,
             activation_layers,
             dropout_layers,
             lookup_layers,
             upsample_layers,
             shape_layers,
             arithmetic_layers,
             preprocess_layers,
             augment_layers,
             spectrogram_layers,
             centroid_knn_layers,
             loss_layers,
             backbone_layers,
         }) {
      for (LayerType& type : family()) types.push_back(std::move(type));
    }
    return types;
  }();
  return table;
}

namespace {

struct Retired {
  std::string_view name;
  std::string_view advice;
};

/// Types that NNTrainer's files or documentation name.
constexpr auto kRetired = std::to_array<Retired>({
    {"inputlayer", "use type = input, with input_shape for HiddenSize"},
    {"fullyconnectedlayer", "use type = fully_connected, with unit for HiddenSize"},
    {"outputlayer", "use type = fully_connected, with unit for HiddenSize and an activation"},
    {"batchnormalizationlayer", "use type = batch_normalization"},
    {"time_dist", "set distribute = true on the layer itself"},
    {"backbone_nnstreamer", "convert the NNStreamer model and use backbone = model.onnx"},
    {"depthwiseconv2d", "use conv2d with groups set to the number of channels"},
    {"cross", "use cross_softmax or cross_sigmoid"},
    {"rmsnorm", "use rms_norm"},
    {"transpose", "use permute"},
});

/// They are never erased, so references hold.
std::map<std::string, LayerType, std::less<>>& registered() {
  static std::map<std::string, LayerType, std::less<>> types;
  return types;
}

const LayerType* find_built_in(std::string_view name) {
  for (const LayerType& type : built_in_layers()) {
    if (type.name == name) return &type;
  }
  return nullptr;
}

}  // namespace

void register_layer(LayerType type) {
  const std::string name = type.name = lower_case(type.name);
  if (name.empty() || !type.build) throw invalid("a layer type needs a name and a build function");
  const std::scoped_lock lock(process_mutex());
  if (find_built_in(name) != nullptr || !registered().emplace(name, std::move(type)).second)
    throw invalid("the layer type ", name, " exists already; choose another name");
}

const LayerType& find_layer_type(std::string_view name) {
  if (const LayerType* type = find_built_in(name)) return *type;
  std::vector<std::string_view> names;
  for (const LayerType& type : built_in_layers()) names.push_back(type.name);
  const std::scoped_lock lock(process_mutex());
  for (const auto& [known, type] : registered()) {
    if (known == name) return type;
    names.push_back(known);
  }
  for (const Retired& retired : kRetired) {
    if (retired.name == name)
      throw Error(Code::kNotSupported, "the layer type ", name, " is not supported; ",
                  retired.advice);
  }
  throw invalid("unknown layer type ", name, "; ",
                nearest(name, names).empty() ? "register it from the application, or " : "",
                suggest(name, names));
}

}  // namespace nntrainer
