#include "model/training/measuring.h"

#include <algorithm>
#include <numeric>

#include "data/preprocessing/statistics.h"
#include "data/samples/sections.h"

namespace nntrainer {
namespace {

/// Whether the last layer with weights before that label's loss has learnt nothing yet.
bool has_new_head(const Network& network, std::string layer, const std::set<std::string>& initial) {
  for (auto row = network.layers.rbegin(); row != network.layers.rend(); ++row) {
    if (row->name != layer) continue;
    bool has_weights = false;
    for (const Parameter& parameter : network.parameters) {
      if (parameter.layer != layer) continue;
      if (!initial.contains(parameter.name)) return false;
      has_weights = true;
    }
    if (has_weights || row->sources.empty()) return has_weights;
    layer = row->sources.front();
  }
  return false;
}

/// The type of the layer that gives that label's output, unless an activation follows it.
std::string unbounded_source(const Model& model, std::string layer) {
  const std::vector<LayerSummary>& layers = model.network().layers;
  for (auto row = layers.rbegin(); row != layers.rend(); ++row) {
    if (row->name != layer) continue;
    const Entry* activation = model.description().find(layer)->find("activation");
    if (activation != nullptr && lower_case(activation->value) != "none") return "";
    if (row->type != "mse" && row->type != "mae" && row->type != "huber") return row->type;
    layer = row->sources.front();
  }
  return "";
}

Measurement range_of(const Moments& input) {
  return {{input.least}, {input.greatest > input.least ? input.greatest - input.least : 1}};
}

/// As scikit-learn's. For several labels at once, the odds against each, as PyTorch's `pos_weight`.
Measurement balancing(const std::vector<Moments>& label, Target target) {
  std::vector<double> shares;
  shares.reserve(label.size() + 1);
  for (const Moments& output : label) shares.push_back(output.mean);
  const bool chooses = target == Target::kDistribution || label.size() == 1;
  if (label.size() == 1) shares = {1 - shares[0], shares[0]};
  const double even = std::accumulate(shares.begin(), shares.end(), 0.0) /
                      static_cast<double>(std::ssize(shares) - std::ranges::count(shares, 0));
  for (double& share : shares)
    share = share <= 0 || (!chooses && share >= 1) ? 1 : (chooses ? even : 1 - share) / share;
  return {std::vector<double>(shares.size()), shares};
}

Measurement standardizing(const std::vector<Moments>& label) {
  Measurement measured;
  for (const Moments& group : label) {
    measured.offset.push_back(group.mean);
    measured.scale.push_back(group.deviation());
  }
  return measured;
}

}  // namespace

Measurements measure_samples(const Model& model, Dataset& prepared_samples,
                             const std::set<std::string>& initial, bool ranges, bool counts) {
  const Network& network = model.network();
  const bool standardizes = data_section(model.description(), "train_set").flag("standardize");
  const ScalingGroups whole(Shape{});
  std::vector<std::optional<ScalingGroups>> groups;
  groups.reserve(network.inputs.size() + network.labels.size());
  for (const Port& input : network.inputs)
    groups.push_back(ranges && !input.measured_as.empty() ? std::optional(whole) : std::nullopt);
  for (const Port& label : network.labels) {
    groups.emplace_back();
    if (is_probability(label.target)) {
      if (counts && !label.measured_as.empty())
        groups.back().emplace(Shape{label.value.dim(-1).value()});
      continue;
    }
    if (!standardizes || label.measured_as.empty() || !has_new_head(network, label.layer, initial))
      continue;
    const bool by_unit = unbounded_source(model, label.layer) == "fully_connected";
    groups.back() = by_unit ? ScalingGroups({label.value.dim(-1).value()}) : whole;
  }
  Measurements all = model.description().measurements;
  if (std::ranges::none_of(groups, [](const auto& each) { return each.has_value(); })) return all;

  const std::vector<std::vector<Moments>> moments = measure(prepared_samples, groups);
  for (size_t k = 0; k < network.inputs.size(); ++k) {
    if (groups[k]) all[network.inputs[k].measured_as] = range_of(moments[k].front());
  }
  for (size_t k = 0; k < network.labels.size(); ++k) {
    const Port& port = network.labels[k];
    const std::vector<Moments>& label = moments[network.inputs.size() + k];
    if (is_probability(port.target) && !label.empty())
      all[port.measured_as] = balancing(label, port.target);
    if (is_probability(port.target) || std::ranges::all_of(label, &Moments::binary)) continue;
    const std::string source = unbounded_source(model, port.layer);
    const double largest = std::max(label[0].greatest, -label[0].least);
    if (source == "fully_connected" || source.starts_with("conv")) {
      all[port.measured_as] = standardizing(label);
    } else if (largest > 1) {
      // An output with bounds, as after ReLU or tanh, might not reach labels that were centred.
      all[port.measured_as] = {{0}, {largest}};
    }
  }
  return all;
}

}  // namespace nntrainer
