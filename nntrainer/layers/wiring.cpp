#include "layers/wiring.h"

#include <algorithm>
#include <map>

#include "layers/registry.h"

namespace nntrainer {
namespace {

using Positions = std::map<std::string, int, std::less<>>;

/// Names must survive being written in a list of references.
void check_name(const Section& section) {
  const std::string& name = section.name;
  const bool has_control =
      std::any_of(name.begin(), name.end(), [](unsigned char c) { return c < ' '; });
  if (name.empty() || has_control || name.find_first_of(",()[]#;=\"'\\") != std::string::npos) {
    throw invalid("this cannot name a layer; use letters, digits and - _ . /").at(section.place());
  }
}

WiredLayer check_section(const Section& section) {
  check_name(section);
  for (const Entry& entry : section.entries) {
    if (!entry.key.ends_with("_initializer") || lower_case(entry.value) != "none") continue;
    throw invalid(entry.key, " = none would leave memory unset; use zeros or remove the key")
        .at(section.place(entry.key));
  }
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

int find_layer(std::string_view key, std::string_view name, const Positions& positions) {
  if (const auto found = positions.find(name); found != positions.end()) return found->second;
  std::vector<std::string_view> names;
  for (const auto& [known, position] : positions) {
    if (!known.ends_with("_realized")) names.push_back(known);
  }
  throw invalid(key, " names ", name, ", which is no layer; ", suggest(name, names));
}

/// NNTrainer makes layers of the keys activation and flatten, and files may name the last of them.
void add_hidden_names(const std::vector<WiredLayer>& layers, Positions& positions) {
  for (size_t position = 0; position < layers.size(); ++position) {
    const Properties& keys = layers[position].properties;
    const std::string name = lower_case(keys.section().name);
    if (keys.flag("flatten")) {
      positions.emplace(name + "/flatten_realized", position);
    } else if (keys.word("activation") != "none") {
      positions.emplace(name + "/activation_realized", position);
    }
  }
}

Source parse_source(std::string_view reference, const Positions& positions) {
  int64_t output = 0;
  if (const size_t open = reference.rfind('(');
      open != std::string_view::npos && reference.ends_with(')')) {
    output = parse_integer(trim(reference.substr(open + 1, reference.size() - open - 2)));
    if (output < 0 || output >= kMaxOutputs)
      throw invalid(reference, " names no output; they count from 0 to at most ", kMaxOutputs - 1);
    reference = trim(reference.substr(0, open));
  }
  return {find_layer("input_layers", reference, positions), static_cast<int>(output)};
}

void connect(WiredLayer& layer, int position, const Positions& positions) {
  const Properties& properties = layer.properties;
  const LayerType& type = *layer.type;
  for (const std::string& reference : properties.words("input_layers")) {
    layer.sources.push_back(parse_source(reference, positions));
  }
  if (layer.sources.empty()) {
    const bool takes_samples = properties.has("input_shape");
    const bool stands_alone = type.max_inputs == 0 || (type.min_inputs == 0 && position == 0);
    if (stands_alone || (takes_samples && type.min_inputs <= 1)) return;
    if (position == 0 && !takes_samples)
      throw invalid(
          "the first layer has no input; give it input_shape or input_layers, or name samples or "
          "weights that tell the shape");
    if (!takes_samples) layer.sources.push_back({position - 1, 0});
  }
  const int count = std::max(1, static_cast<int>(layer.sources.size()));
  if (count < type.min_inputs || count > type.max_inputs) {
    throw invalid(type.name, " got ", count, " input_layers; it takes ",
                  type.min_inputs == type.max_inputs ? ""
                  : count < type.min_inputs          ? "at least "
                                                     : "at most ",
                  count < type.min_inputs ? type.min_inputs : type.max_inputs);
  }
}

/// Follows `shared_from` to the layer that has weights of its own.
void find_owner(std::vector<WiredLayer>& layers, int position, const Positions& positions) {
  std::vector<int> chain;
  int last = position;
  while (layers[last].owner < 0 && layers[last].properties.has("shared_from")) {
    if (chain.size() == layers.size())
      throw invalid("shared_from leads round a cycle; name a layer that has its own weights");
    chain.push_back(last);
    last = find_layer("shared_from", layers[last].properties.word("shared_from"), positions);
  }
  if (layers[last].owner < 0) layers[last].owner = last;
  for (const int user : chain) layers[user].owner = layers[last].owner;
}

/// Weights train or stay for all their users alike.
void share(WiredLayer& user, const WiredLayer& owner) {
  const Properties& keys = user.properties;
  if (user.type != owner.type) {
    throw keys.error("shared_from", "is a layer of type ", owner.type->name, "; name one of type ",
                     user.type->name);
  }
  const bool trains = owner.properties.flag("trainable");
  if (keys.flag("trainable") == trains) return;
  if (keys.has("trainable")) {
    throw keys.error("trainable", "differs from that of ", owner.properties.section().name,
                     ", whose weights the layer shares; make them agree");
  }
  Section section = keys.section();
  section.set("trainable", trains ? "true" : "false");
  user.properties = Properties(std::move(section), user.type->keys + common_layer_keys());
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
  add_hidden_names(layers, positions);
  for (int position = 0; position < static_cast<int>(layers.size()); ++position) {
    try {
      connect(layers[position], position, positions);
    } catch (const Error& error) {
      throw error.at(sections[position].place("input_layers"));
    }
    WiredLayer& layer = layers[position];
    for (const Source& source : layer.sources) {
      int& outputs_read = layers[source.layer].outputs_read;
      outputs_read = std::max(outputs_read, source.output + 1);
    }
    try {
      find_owner(layers, position, positions);
    } catch (const Error& error) {
      throw error.at(sections[position].place("shared_from"));
    }
    if (layer.owner != position) share(layer, layers[layer.owner]);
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
