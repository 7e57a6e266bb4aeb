#pragma once

#include "layers/layer.h"

namespace nntrainer {

const std::vector<LayerType>& built_in_layers();

/// Adds an application's own type for the rest of the process. Throws if the name is taken.
/// Any thread may call it at any time.
void register_layer(LayerType type);

/// Throws an error that suggests the nearest name.
const LayerType& find_layer_type(std::string_view name);

}  // namespace nntrainer
