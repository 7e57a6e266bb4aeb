#pragma once

#include <vector>

#include "layers/layer.h"

namespace nntrainer {

/// Output `output` of the layer at position `layer` in the file.
struct Source {
  int layer;
  int output;

  bool operator==(const Source& other) const = default;
};

struct WiredLayer {
  const LayerType* type;
  Properties properties;
  std::vector<Source> sources{};  // empty for an input of the model
  bool consumed = false;
};

/// Checks each section's keys and resolves what it reads.
std::vector<WiredLayer> wire_layers(const std::vector<Section>& sections);

/// Positions in NNTrainer's canonical order, which fixes the layout of .bin and .dat files.
/// Each layer comes after those that it reads. Throws if they form a cycle.
std::vector<int> canonical_order(const std::vector<WiredLayer>& layers);

}  // namespace nntrainer
