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
  std::vector<Source> sources{};  // empty if it reads no layer
  int outputs_read = 0;           // one more than the highest that another layer reads
  int owner = -1;                 // the position of the layer whose weights it uses
};

/// Checks each section's keys and resolves what it reads and shares.
std::vector<WiredLayer> wire_layers(const std::vector<Section>& sections);

/// Positions in NNTrainer's canonical order, which fixes the layout of .bin and .dat files.
/// Each layer comes after those that it reads. Throws if they form a cycle.
std::vector<int> canonical_order(const std::vector<WiredLayer>& layers);

}  // namespace nntrainer
