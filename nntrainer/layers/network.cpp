#include "layers/network.h"

#include <algorithm>

#include "base/system/optional_library.h"
#include "graph/leaf.h"
#include "layers/activation.h"
#include "layers/assembly.h"
#include "layers/class_library.h"
#include "layers/registry.h"
#include "layers/wiring.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

/// Stands for the length of a recording where there are no samples.
constexpr int64_t kTypicalSteps = 128;

Dims sample_dims(const Properties& properties, const Dim& steps) {
  const auto shape = properties.shape("input_shape");
  return {Dim::symbol(kBatchSymbol), shape[1], shape[2] < 0 ? steps : shape[2], shape[3]};
}

/// Puts `ports` in the order of the layers that `key` lists, if it is given.
void order_ports(std::vector<Port>& ports, const Properties& settings, std::string_view key) {
  if (!settings.has(key)) return;
  std::vector<std::string_view> known;
  known.reserve(ports.size());
  for (const Port& port : ports) known.push_back(port.layer);
  std::vector<Port> ordered;
  const std::vector<std::string> names = settings.words(key);
  for (const std::string& name : names) {
    if (std::count(names.begin(), names.end(), name) > 1)
      throw settings.error(key, "names ", name, " twice; list each layer once");
    if (std::find(known.begin(), known.end(), name) == known.end())
      throw settings.error(key, "names ", name, ", which is not one of them; ",
                           suggest(name, known));
    std::copy_if(ports.begin(), ports.end(), std::back_inserter(ordered),
                 [&](const Port& port) { return port.layer == name; });
  }
  for (const Port& port : ports) {
    if (std::find(names.begin(), names.end(), port.layer) == names.end())
      throw settings.error(key, "leaves out ", port.layer, "; list them all");
  }
  ports = std::move(ordered);
}

/// As in NNTrainer, a distributed layer keeps its rows whatever `flatten` says.
bool flattens(const Properties& properties) {
  return properties.flag("flatten") && !properties.flag("distribute");
}

bool gives_probabilities(std::string_view activation) {
  return activation == "softmax" || activation == "sigmoid";
}

/// The one that the layer names, or else the one that has made `y`.
std::string final_activation(const Properties& properties, Value y) {
  std::string activation = properties.word("activation");
  for (const std::string_view applied : {"softmax", "sigmoid"}) {
    if (!logits_of(applied, y)) continue;
    if (activation != "none" && activation != applied)
      throw properties.error("activation", "would follow a ", applied, "; remove the key");
    activation = applied;
  }
  if (gives_probabilities(activation) && !flattens(properties)) return activation;
  throw invalid("loss = cross needs this output to end in activation = softmax or sigmoid");
}

/// Several sigmoids may all say yes.
bool chooses_one_class(const Port& label) {
  return label.target == Target::kDistribution ||
         (label.target == Target::kChances && label.value.dim(-1) == 1);
}

class Builder {
 public:
  Builder(const Description& description, const Properties& settings, Mode mode, bool simplify,
          std::string_view head)
      : settings_(settings), given_head_(head), assembly_{mode, description, settings} {
    const Section* train_set = description.find("train_set");
    network_.label_is_input = train_set != nullptr && train_set->find("label") != nullptr;
    std::vector<Section> sections = description.layers();
    if (sections.empty())
      throw invalid("the model has no layers; add a section for each").at(description.file);
    if (!description.input_shape.empty() && sections[0].find("input_shape") == nullptr)
      sections[0].set("input_shape", description.input_shape);
    if (settings.has("clip_grad_by_norm")) {
      for (Section& section : sections)
        section.set("clip_grad_by_norm", settings.text("clip_grad_by_norm"));
    }
    layers_ = wire_layers(sections);
    outputs_.resize(layers_.size());
    network_.graph = std::make_unique<Graph>(simplify);
    network_.random_key = input(*network_.graph, "the random key", {DType::kU64, {}});
  }

  Network build() {
    for (const int position : canonical_order(layers_)) {
      try {
        add_layer(position);
      } catch (const Error& error) {
        throw error.at(layers_[position].properties.section().place());
      }
    }
    for (size_t position = 0; position < layers_.size(); ++position) {
      if (layers_[position].outputs_read > 0) continue;
      for (const Value y : outputs_[position]) network_.outputs.push_back({name_of(position), y});
    }
    if (network_.inputs.empty()) {
      throw invalid("the model has no input; give a layer input_shape")
          .at(layers_.front().properties.section().place());
    }
    order_ports(network_.inputs, settings_, "input_layers");
    order_ports(network_.labels, settings_, "label_layers");
    network_.graph->set_origin({});
    add_penalties();
    check_loss_keys();
    settle_head();
    network_.outputs.insert(network_.outputs.end(), assembly_.notes.begin(), assembly_.notes.end());
    return std::move(network_);
  }

 private:
  std::string name_of(size_t position) const {
    return lower_case(layers_[position].properties.section().name);
  }

  void add_layer(int position) {
    const WiredLayer& layer = layers_[position];
    const Properties& properties = layer.properties;
    network_.graph->set_origin({name_of(position)});
    assembly_.layer = {name_of(layer.owner), layer.outputs_read};
    Values inputs = gather_inputs(position);
    if (layer.type->name == "fully_connected") {
      if (name_of(position) == given_head_)
        inputs[0] = input(*network_.graph, "the features", inputs[0].type());
      network_.head = name_of(position);
      network_.features = inputs[0];
    } else if (layer.type->name != "activation" && !layer.type->name.starts_with("cross_")) {
      network_.head.clear();
    }
    int first = network_.graph->size();
    Values outputs = properties.flag("distribute") ? apply_to_rows(layer, std::move(inputs))
                                                   : apply(layer, std::move(inputs));
    note_tensors(properties.flag("trainable"));
    if (assembly_.layer.minds_padding) first = network_.graph->size();
    assembly_.steps.require_apart(outputs, first);

    const bool takes_loss =
        layer.outputs_read == 0 && settings_.has("loss") && assembly_.layer.labels == 0;
    for (Value& y : outputs)
      y = takes_loss ? finish_with_loss(properties, y) : finish(properties, y);
    if (!takes_loss) assembly_.steps.require_apart(outputs, first);

    LayerSummary summary{name_of(position), layer.type->name, {}, {}};
    for (const Source& source : layer.sources) summary.sources.push_back(name_of(source.layer));
    for (const Value y : outputs) summary.outputs.push_back(y.type());
    network_.layers.push_back(std::move(summary));
    outputs_[position] = std::move(outputs);
  }

  void note_tensors(bool trainable) {
    const Assembly::Layer& layer = assembly_.layer;
    std::vector<LayerTensors>& all = network_.layer_tensors;
    const size_t first = first_users_.try_emplace(layer.owner, all.size()).first->second;
    all.push_back({layer.owner, trainable, layer.bin_layout.value_or(layer.declared)});
    if (!std::ranges::equal(all[first].tensors, all.back().tensors, {}, &BinTensor::parameter,
                            &BinTensor::parameter)) {
      throw invalid("shared_from: the users of ", layer.owner,
                    " differ in the tensors that they have; give them the same keys");
    }
  }

  Values apply(const WiredLayer& layer, Values inputs) {
    Scope scope(layer.properties, std::move(inputs), assembly_);
    Values outputs = layer.type->build(scope);
    if (outputs.empty() || std::count(outputs.begin(), outputs.end(), Value()) > 0)
      throw invalid(layer.type->name, " gave no output; its build function must return values");
    return outputs;
  }

  /// Each row of a 1:T:F input becomes a sample of its own.
  Values apply_to_rows(const WiredLayer& layer, Values inputs) {
    const Properties& properties = layer.properties;
    if (inputs.size() != 1 || inputs[0].rank() != 4 || inputs[0].dim(1) != 1)
      throw properties.error("distribute", "needs one input, of shape 1:T:F");
    const Value x = inputs[0];
    assembly_.layer.distributed_rows = x.dim(2);
    Values outputs = apply(layer, {reshape(x, {x.dim(0) * x.dim(2), 1, 1, x.dim(3)})});
    assembly_.layer.distributed_rows = 0;
    for (Value& y : outputs) y = reshape(y, {x.dim(0), 1, x.dim(2), flatten_samples(y).dim(3)});
    return outputs;
  }

  Values gather_inputs(int position) {
    const WiredLayer& layer = layers_[position];
    const Properties& properties = layer.properties;
    if (layer.sources.empty()) {
      if (!properties.has("input_shape")) return {};
      const size_t earlier = network_.typical_extents.size();
      const std::string steps = earlier == 0 ? "steps" : cat("steps", earlier + 1);
      const Value x = input(*network_.graph, cat("the input [", name_of(position), "]"),
                            {DType::kF32, sample_dims(properties, Dim::symbol(steps))});
      const bool is_padded = !x.dim(2).is_constant();
      network_.inputs.push_back({.layer = name_of(position), .value = x, .is_padded = is_padded});
      if (!is_padded) return {x};
      network_.typical_extents.emplace_back(steps, kTypicalSteps);
      return {assembly_.steps.take(x)};
    }
    Values inputs;
    for (const Source& source : layer.sources) {
      const Values& offered = outputs_[source.layer];
      if (static_cast<size_t>(source.output) >= offered.size()) {
        throw properties.error("input_layers", "asks for output ", source.output, " of ",
                               name_of(source.layer), ", which has ", offered.size(),
                               "; they count from 0");
      }
      inputs.push_back(offered[source.output]);
    }
    if (properties.has("input_shape") &&
        inputs[0].dims() !=
            sample_dims(properties, inputs[0].dim(std::min(2, inputs[0].rank() - 1)))) {
      throw properties.error("input_shape", "differs from the ", inputs[0].dims(),
                             " that arrives; correct or remove it");
    }
    return inputs;
  }

  static Value finish(const Properties& properties, Value y) {
    const std::string activation = properties.word("activation");
    // A backbone may end in the activation that its section names.
    const bool applied =
        properties.has("model_path") && gives_probabilities(activation) && logits_of(activation, y);
    if (!applied) y = activate(activation, y);
    return flattens(properties) ? flatten_samples(y) : y;
  }

  /// Cross-entropy replaces the final activation, because it is only accurate on the logits.
  Value finish_with_loss(const Properties& properties, Value y) {
    std::string loss = settings_.word("loss");
    if (loss == "cross") {
      loss = cat("cross_", final_activation(properties, y));
    } else {
      y = finish(properties, y);
    }
    Section section{properties.section().name, {{"type", loss}}};
    Scope scope(Properties(std::move(section), common_layer_keys()), {y}, assembly_);
    return find_layer_type(loss).build(scope).front();
  }

  void check_loss_keys() const {
    for (const std::string_view key : {"class_weights", "label_smoothing"}) {
      if (settings_.has(key) && !assembly_.uses_class_keys)
        throw settings_.error(key, "needs loss = cross; remove one or the other");
    }
    if (network_.label_is_input && network_.loss && assembly_.notes.size() != 1) {
      throw invalid("label = input needs one output, whose loss is mse, mae, huber, or cross with ",
                    "a sigmoid")
          .at(assembly_.description.find("train_set")->place("label"));
    }
  }

  void settle_head() {
    const Value features = network_.features;
    if (network_.head.empty() || network_.outputs.size() != 1 || network_.labels.size() != 1 ||
        !chooses_one_class(network_.labels[0]) ||
        product(features.dims()) != features.dim(0) * features.dim(-1)) {
      network_.head.clear();
      network_.features = {};
      if (!settings_.has("reject")) return;
      throw settings_.error("reject", "needs a model that ends in one fully_connected layer, with ",
                            "loss = cross and a softmax or a single sigmoid");
    }
    if (!given_head_.empty()) network_.inputs = {{network_.head, features}};
    if (!settings_.has("reject")) return;
    const Value rows = reshape(features, {features.dim(0), features.dim(-1)});
    const auto& statistics = assembly_.description.statistics;
    // Without statistics the model only trains.
    const Value rejected = statistics ? optional_library<ClassLibrary>().rejected(
                                            *statistics, rows, settings_.real("reject"))
                                      : reshape(slice(rows, 1, 0, 1), {rows.dim(0), 1, 1, 1}) * 0;
    assembly_.notes.push_back({.layer = "rejected", .value = rejected, .is_note = true});
  }

  void add_penalties() {
    for (const Parameter& parameter : network_.parameters) {
      if (parameter.l2 == 0) continue;
      const Value term = sum_all(parameter.value * parameter.value) * (parameter.l2 / 2);
      network_.penalty = network_.penalty ? network_.penalty + term : term;
    }
  }

  const Properties& settings_;
  std::string_view given_head_;
  std::vector<WiredLayer> layers_;
  std::vector<Values> outputs_;                // by position in the file
  std::map<std::string, size_t> first_users_;  // in `layer_tensors`, by owner
  Assembly assembly_;
  Network& network_ = assembly_.network;
};

}  // namespace

Keys network_keys() {
  return {
      {"loss", Kind::kChoice, kOptional, "added to each output that takes no label yet",
       "mse mae huber cross kld"},
      {"huber_delta", Kind::kPositive, "1", "the error from which the huber loss is linear"},
      {"class_weights", Kind::kText, kOptional,
       "of cross-entropy: balanced, or one number for each class"},
      {"label_smoothing", Kind::kFraction, "0",
       "the share of each label that cross-entropy spreads over all classes"},
      {"reject", Kind::kFraction, kOptional,
       "the share of known samples that may be answered with no class"},
      {"clip_grad_by_norm", Kind::kPositive, kOptional, "sets that key on every layer"},
      {"input_layers", Kind::kNames, kOptional, "the order of the inputs in a sample"},
      {"label_layers", Kind::kNames, kOptional, "the order of the labels in a sample"},
  };
}

Network build_network(const Description& description, const Properties& settings, Mode mode,
                      bool simplify, std::string_view head) {
  return Builder(description, settings, mode, simplify, head).build();
}

bool Network::can_trim() const {
  const auto has_one_size = [](const Port& port) {
    return (product(port.value.dims()) / Dim::symbol(kBatchSymbol)).is_constant();
  };
  return std::ranges::any_of(inputs, &Port::is_padded) &&
         std::ranges::all_of(labels, has_one_size) && std::ranges::all_of(outputs, has_one_size);
}

size_t Network::own_outputs() const { return std::ranges::count(outputs, false, &Port::is_note); }

}  // namespace nntrainer
