#include "layers/wiring.h"

#include <algorithm>
#include <map>

#include "layers/registry.h"

namespace nntrainer {
namespace {

using Positions = std::map<std::string, int, std::less<>>;

WiredLayer check_section(const Section& section) {
  try {
    const Entry* type_entry = section.find("type");
    if (type_entry == nullptr)
      throw invalid("the key type is missing; add one, such as type = fully_connected");
    const LayerType& type = find_layer_type(lower_case(type_entry->value));
    return {&type, Properties(section, type.keys + common_layer_keys())};
  } catch (const Error& error) {
    throw error.at(section.place("type"));
  }
}

Source parse_source(std::string_view reference, const Positions& positions) {
  int64_t output = 0;
  if (const size_t open = reference.rfind('(');
      open != std::string_view::npos && reference.ends_with(')')) {
    output = parse_integer(trim(reference.substr(open + 1, reference.size() - open - 2)));
    if (output < 0 || output > kAnyNumber)
      throw invalid(reference, " names no output; they count from 0");
    reference = trim(reference.substr(0, open));
  }
  const auto found = positions.find(reference);
  if (found == positions.end()) {
    std::vector<std::string_view> names;
    for (const auto& [name, position] : positions) names.push_back(name);
    throw invalid("input_layers names ", reference, ", which is no layer; ",
                  suggest(reference, names));
  }
  return {found->second, static_cast<int>(output)};
}

void connect(WiredLayer& layer, int position, const Positions& positions) {
  const Properties& properties = layer.properties;
  for (const std::string& reference : properties.words("input_layers")) {
    layer.sources.push_back(parse_source(reference, positions));
  }
  if (layer.sources.empty() && !properties.has("input_shape")) {
    if (position == 0)
      throw invalid("the first layer has no input; give it input_shape or input_layers");
    layer.sources.push_back({position - 1, 0});
  }
  const int count = std::max(1, static_cast<int>(layer.sources.size()));
  const LayerType& type = *layer.type;
  if (count < type.min_inputs || count > type.max_inputs) {
    throw invalid(type.name, " got ", count, " input_layers; it takes ",
                  type.min_inputs == type.max_inputs ? ""
                  : count < type.min_inputs          ? "at least "
                                                     : "at most ",
                  count < type.min_inputs ? type.min_inputs : type.max_inputs);
  }
}

/// Each node's consumers. Nodes past the layers are NNTrainer's hidden fan-out layers, which it
/// puts right after their producer, so they are visited before any consumer that comes later in the
/// file.
std::vector<std::vector<int>> consumer_lists(const std::vector<WiredLayer>& layers) {
  const int count = static_cast<int>(layers.size());
  std::map<std::pair<int, int>, int> uses;
  for (const WiredLayer& layer : layers) {
    for (const Source& source : layer.sources) ++uses[{source.layer, source.output}];
  }
  std::vector<std::vector<int>> consumers(count);
  std::map<std::pair<int, int>, int> fan_outs;
  for (int position = 0; position < count; ++position) {
    for (const Source& source : layers[position].sources) {
      int producer = source.layer;
      if (uses[{source.layer, source.output}] > 1) {
        const auto [fan_out, is_new] =
            fan_outs.try_emplace({source.layer, source.output}, consumers.size());
        if (is_new) {
          consumers[producer].push_back(fan_out->second);
          consumers.emplace_back();
        }
        producer = fan_out->second;
      }
      consumers[producer].push_back(position);
    }
  }
  for (int producer = 0; producer < count; ++producer) {
    const auto place = [&](int node) { return node < count ? node : producer; };
    std::stable_sort(consumers[producer].begin(), consumers[producer].end(),
                     [&](int a, int b) { return place(a) < place(b); });
  }
  return consumers;
}

}  // namespace

std::vector<WiredLayer> wire_layers(const std::vector<Section>& sections) {
  std::vector<WiredLayer> layers;
  Positions positions;
  for (const Section& section : sections) {
    if (!positions.emplace(lower_case(section.name), layers.size()).second) {
      throw invalid("another layer already has this name; rename one").at(section.place());
    }
    layers.push_back(check_section(section));
  }
  for (int position = 0; position < static_cast<int>(layers.size()); ++position) {
    try {
      connect(layers[position], position, positions);
    } catch (const Error& error) {
      throw error.at(sections[position].place("input_layers"));
    }
    for (const Source& source : layers[position].sources) layers[source.layer].consumed = true;
  }
  return layers;
}

std::vector<int> canonical_order(const std::vector<WiredLayer>& layers) {
  // The reverse post-order of a depth-first search along consumers, without recursion.
  const int count = static_cast<int>(layers.size());
  const std::vector<std::vector<int>> consumers = consumer_lists(layers);
  std::vector<bool> visited(consumers.size());
  std::vector<bool> open(consumers.size());
  std::vector<int> order;
  std::vector<std::pair<int, size_t>> path;
  const auto enter = [&](int node) {
    if (open[node]) {
      throw invalid("the layer reads its own output through a cycle; change input_layers")
          .at(layers[node].properties.section().place("input_layers"));
    }
    if (visited[node]) return;
    visited[node] = open[node] = true;
    path.emplace_back(node, 0);
  };
  for (int start = 0; start < count; ++start) {
    for (enter(start); !path.empty();) {
      auto& [node, next] = path.back();
      if (next < consumers[node].size()) {
        enter(consumers[node][next++]);
        continue;
      }
      open[node] = false;
      if (node < count) order.push_back(node);
      path.pop_back();
    }
  }
  std::reverse(order.begin(), order.end());
  return order;
}

}  // namespace nntrainer
