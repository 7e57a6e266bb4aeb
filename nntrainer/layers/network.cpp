#include "layers/network.h"

#include <algorithm>

#include "graph/leaf.h"
#include "layers/activation.h"
#include "layers/registry.h"
#include "layers/wiring.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

Dims sample_dims(const Properties& properties) {
  const auto shape = properties.shape("input_shape");
  return {Dim::symbol(kBatchSymbol), shape[1], shape[2], shape[3]};
}

class Builder {
 public:
  Builder(const Description& description, const Properties& settings, Mode mode, bool simplify)
      : settings_(settings), mode_(mode) {
    std::vector<Section> sections = description.layers();
    if (sections.empty())
      throw invalid("the model has no layers; add a section for each").at(description.file);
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
      if (layers_[position].consumed) continue;
      for (const Value y : outputs_[position]) network_.outputs.push_back({name_of(position), y});
    }
    network_.graph->set_origin({});
    add_penalties();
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
    const size_t earlier_labels = network_.labels.size();
    Scope scope(properties, gather_inputs(position), network_, mode_);
    Values outputs = layer.type->build(scope);

    const bool takes_loss =
        !layer.consumed && settings_.has("loss") && network_.labels.size() == earlier_labels;
    for (Value& y : outputs)
      y = takes_loss ? finish_with_loss(properties, y) : finish(properties, y);

    LayerSummary summary{name_of(position), layer.type->name, {}, {}};
    for (const Source& source : layer.sources) summary.sources.push_back(name_of(source.layer));
    for (const Value y : outputs) summary.outputs.push_back(y.type());
    network_.layers.push_back(std::move(summary));
    outputs_[position] = std::move(outputs);
  }

  Values gather_inputs(int position) {
    const WiredLayer& layer = layers_[position];
    const Properties& properties = layer.properties;
    if (layer.sources.empty()) {
      const Value x = input(*network_.graph, cat("the input [", name_of(position), "]"),
                            {DType::kF32, sample_dims(properties)});
      network_.inputs.push_back({name_of(position), x});
      return {x};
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
    if (properties.has("input_shape") && inputs[0].dims() != sample_dims(properties)) {
      throw properties.error("input_shape", "differs from the ", inputs[0].dims(),
                             " that arrives; correct or remove it");
    }
    return inputs;
  }

  static Value finish(const Properties& properties, Value y) {
    y = activate(properties.word("activation"), y);
    return properties.flag("flatten") ? reshape(y, {y.dim(0), 1, 1, y.dim(1) * y.dim(2) * y.dim(3)})
                                      : y;
  }

  /// Cross-entropy replaces the final activation, because it is only accurate on the logits.
  Value finish_with_loss(const Properties& properties, Value y) {
    std::string loss = settings_.word("loss");
    if (loss == "cross") {
      const std::string activation = properties.word("activation");
      if ((activation != "softmax" && activation != "sigmoid") || properties.flag("flatten")) {
        throw invalid("loss = cross needs this output to end in activation = softmax or sigmoid");
      }
      loss = cat("cross_", activation);
    } else {
      y = finish(properties, y);
    }
    Section section{properties.section().name, {{"type", loss}}};
    Scope scope(Properties(std::move(section), common_layer_keys()), {y}, network_, mode_);
    return find_layer_type(loss).build(scope).front();
  }

  void add_penalties() {
    for (const Parameter& parameter : network_.parameters) {
      if (parameter.l2 == 0) continue;
      const Value term = sum_all(parameter.value * parameter.value) * (parameter.l2 / 2);
      network_.penalty = network_.penalty ? network_.penalty + term : term;
    }
  }

  const Properties& settings_;
  Mode mode_;
  std::vector<WiredLayer> layers_;
  std::vector<Values> outputs_;  // by position in the file
  Network network_;
};

}  // namespace

Keys network_keys() {
  return {
      {"loss", Kind::kChoice, kOptional, "added to each output that takes no label yet",
       "mse cross"},
      {"clip_grad_by_norm", Kind::kPositive, kOptional, "sets that key on every layer"},
  };
}

Network build_network(const Description& description, const Properties& settings, Mode mode,
                      bool simplify) {
  return Builder(description, settings, mode, simplify).build();
}

}  // namespace nntrainer
