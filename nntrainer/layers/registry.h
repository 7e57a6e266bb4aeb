#pragma once

#include "layers/layer.h"

namespace nntrainer {

const std::vector<LayerType>& built_in_layers();

/// Throws an error that suggests the nearest name.
const LayerType& find_layer_type(std::string_view name);

}  // namespace nntrainer
