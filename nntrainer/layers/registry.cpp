#include "layers/registry.h"

namespace nntrainer {

// Each is defined in the file of its name.
std::vector<LayerType> activation_layers();
std::vector<LayerType> batch_normalization_layers();
std::vector<LayerType> convolution_layers();
std::vector<LayerType> arithmetic_layers();
std::vector<LayerType> dropout_layers();
std::vector<LayerType> fully_connected_layers();
std::vector<LayerType> input_layers();
std::vector<LayerType> loss_layers();
std::vector<LayerType> shape_layers();
std::vector<LayerType> pooling_layers();

const std::vector<LayerType>& built_in_layers() {
  static const std::vector<LayerType> table = [] {
    std::vector<LayerType> types;
    for (const auto family : {
             input_layers,
             fully_connected_layers,
             convolution_layers,
             pooling_layers,
             batch_normalization_layers,
             activation_layers,
             dropout_layers,
             shape_layers,
             arithmetic_layers,
             loss_layers,
         }) {
      for (LayerType& type : family()) types.push_back(std::move(type));
    }
    return types;
  }();
  return table;
}

const LayerType& find_layer_type(std::string_view name) {
  std::vector<std::string_view> names;
  for (const LayerType& type : built_in_layers()) {
    if (type.name == name) return type;
    names.push_back(type.name);
  }
  throw invalid("unknown layer type ", name, "; ", suggest(name, names));
}

}  // namespace nntrainer
