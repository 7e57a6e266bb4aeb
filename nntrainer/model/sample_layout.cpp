#include "model/sample_layout.h"
#include "layers/types/backbone.h"
#include "model/language_model.h"

#include <algorithm>
#include <map>
#include <set>

namespace nntrainer {
namespace {

/// For each layer whose values reach an embedding unchanged, the rows of the smallest such table.
std::map<std::string, int64_t> index_limits(const Network& network) {
  constexpr std::string_view kRouting[] = {"input",   "identity", "multiout", "reshape", "flatten",
                                           "permute", "split",    "slice",    "concat",  "cast"};
  std::map<std::string, int64_t> limits;
  for (auto layer = network.layers.rbegin(); layer != network.layers.rend(); ++layer) {
    if (layer->type == "embedding") {
      const auto table = std::find_if(network.parameters.begin(), network.parameters.end(),
                                      [&](const Parameter& p) { return p.layer == layer->name; });
      if (table != network.parameters.end()) limits[layer->name] = table->shape[0];
    } else if (!limits.empty() && std::ranges::count(kRouting, layer->type) == 0) {
      limits.erase(layer->name);
    }
    const auto found = limits.find(layer->name);
    if (found == limits.end()) continue;
    for (const std::string& source : layer->sources) {
      int64_t& limit = limits.try_emplace(source, found->second).first->second;
      limit = std::min(limit, found->second);
    }
  }
  return limits;
}

Field field_of(const Port& port, std::string_view kind) {
  Field field{cat("the ", kind, " of [", port.layer, "]"), port.value.dtype()};
  for (int axis = 1; axis < port.value.rank(); ++axis) {
    const Dim& extent = port.value.dim(axis);
    field.shape.push_back(extent.is_constant() ? extent.value() : kUnknown);
  }
  return field;
}

}  // namespace

SampleLayout sample_layout(const Network& network) {
  if (network.language) {
    const int64_t tokens = network.language->vocabulary_size();
    const std::string layer = cat(" of [", network.inputs.front().layer, "]");
    return {{{"the input" + layer, DType::kI32, {kUnknown}, tokens}},
            {{"the label" + layer, DType::kF32, {kUnknown}, tokens}}};
  }
  std::map<std::string, int64_t> limits = index_limits(network);
  const bool has_imported_layer = std::ranges::any_of(
      network.layers, [](const LayerSummary& layer) { return is_imported(layer.type); });
  SampleLayout layout;
  for (const Port& port : network.inputs) {
    layout.inputs.push_back(field_of(port, "input"));
    layout.inputs.back().index_limit = limits[port.layer];
    layout.inputs.back().is_mask = port.is_mask;
    layout.inputs.back().has_any_layout = has_imported_layer;
    layout.inputs.back().is_padded = port.is_padded;
    layout.inputs.back().pad_token = port.pad_token;
  }
  for (const Port& port : network.labels) {
    layout.labels.push_back(field_of(port, "label"));
    layout.labels.back().target = port.target;
    layout.labels.back().is_padded = !is_known(layout.labels.back().shape) &&
                                     std::ranges::any_of(network.inputs, &Port::is_padded);
  }
  return layout;
}

}  // namespace nntrainer
