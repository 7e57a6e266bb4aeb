#include "optimizers/optimizer.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/leaf.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"

namespace nntrainer {
namespace {

using Method = UpdateRule::Method;

RateSchedule choose_schedule(const Properties& keys, const Section* scheduler) {
  const bool decays = keys.has("decay_rate") || keys.has("decay_steps");
  const std::string_view given = keys.has("decay_rate") ? "decay_rate" : "decay_steps";
  if (scheduler != nullptr) {
    if (decays) throw keys.error(given, "conflicts with [LearningRateScheduler]; keep one of them");
    if (keys.has("warmup_steps") && scheduler->find("warmup_steps") != nullptr) {
      throw keys.error("warmup_steps", "is also set in [LearningRateScheduler]; keep one of them");
    }
    return make_rate_schedule(*scheduler);
  }
  if (!decays) return exponential_decay(keys.real("learning_rate"), 1, 1);
  if (!keys.has("decay_rate") || !keys.has("decay_steps"))
    throw keys.error(given, "is alone; give both decay_rate and decay_steps");
  return exponential_decay(keys.real("learning_rate"), keys.real("decay_rate"),
                           keys.integer("decay_steps"));
}

/// Scales the gradients that have a limit by their joint norm.
void clip(std::span<const Parameter> parameters, Values& gradients) {
  Value squares;
  for (size_t k = 0; k < parameters.size(); ++k) {
    if (!gradients[k] || parameters[k].clip_norm == 0) continue;
    const Value term = sum_all(gradients[k] * gradients[k]);
    squares = squares ? squares + term : term;
  }
  if (!squares) return;
  const Value norm = sqrt(squares) + 1e-6;
  for (size_t k = 0; k < parameters.size(); ++k) {
    if (gradients[k] && parameters[k].clip_norm != 0)
      gradients[k] = gradients[k] * clamp(parameters[k].clip_norm / norm, 0, 1);
  }
}

}  // namespace

const std::vector<OptimizerType>& optimizer_types() {
  static const std::vector<OptimizerType> table = [] {
    const Keys common = {
        {"type", Kind::kName, "adam", "the kind of optimizer"},
        {"learning_rate", Kind::kNonNegative, "0.001", "the rate, unless a scheduler gives it"},
        {"decay_rate", Kind::kPositive, kOptional,
         "with decay_steps, selects the exponential schedule"},
        {"decay_steps", Kind::kCount, kOptional, "see decay_rate"},
        {"warmup_steps", Kind::kIndex, "0", "steps over which the rate first rises linearly"},
        {"proximal_mu", Kind::kNonNegative, "0",
         "pulls the weights towards those that the run started with, as FedProx does"},
    };
    const Keys adam =
        Keys{
            {"beta1", Kind::kFraction, "0.9", "decay of the first moment"},
            {"beta2", Kind::kFraction, "0.999", "decay of the second moment"},
            {"epsilon", Kind::kPositive, "1e-7", "added to the root of the second moment"},
            {"torch_ref", Kind::kFlag, "false",
             "adds epsilon after the bias correction, as PyTorch does"},
        } +
        common;
    return std::vector<OptimizerType>{
        {"sgd", "Gradient descent, with PyTorch's momentum if asked.",
         Keys{{"learning_rate", Kind::kNonNegative, "0.0001",
               "the rate, unless a scheduler gives it"},
              {"momentum", Kind::kFraction, "0", "share of the velocity that is kept"},
              {"nesterov", Kind::kFlag, "false", "looks ahead along the velocity"}} +
             common},
        {"adam", "Adam.", adam},
        {"adamw", "Adam with decoupled weight decay.",
         Keys{{"weight_decay", Kind::kNonNegative, "0",
               "each step scales weights by 1 - rate * this"},
              {"epsilon", Kind::kPositive, "1e-8", "added to the root of the second moment"}} +
             adam},
    };
  }();
  return table;
}

Optimizer::Optimizer(const Section& optimizer, const Section* scheduler) {
  const OptimizerType& type = find_type(optimizer_types(), optimizer, "adam");
  const Properties keys(optimizer, type.keys);
  type_ = type.name;
  proximal_mu_ = keys.real("proximal_mu");
  schedule_ = with_warmup(choose_schedule(keys, scheduler), keys.integer("warmup_steps"));
  if (type_ == "sgd") {
    const double momentum = keys.real("momentum");
    if (keys.flag("nesterov") && momentum == 0)
      throw keys.error("nesterov", "needs a momentum above 0");
    if (momentum > 0)
      rule_ = {keys.flag("nesterov") ? Method::kNesterov : Method::kMomentum, momentum};
    return;
  }
  rule_ = {Method::kAdam, keys.real("beta1"), keys.real("beta2")};
  epsilon_ = keys.real("epsilon");
  torch_epsilon_ = keys.flag("torch_ref");
  if (type_ == "adamw") decoupled_decay_ = keys.real("weight_decay");
}

std::string anchor_name(const Parameter& parameter) { return cat(parameter.name, ":anchor"); }

std::vector<std::string> Optimizer::slot_names(const Parameter& parameter) const {
  std::vector<std::string> names;
  if (rule_.method == Method::kAdam) {
    names = {cat(parameter.name, ":exp_avg"), cat(parameter.name, ":exp_avg_sq")};
  } else if (rule_.method != Method::kSgd) {
    names.push_back(cat(parameter.name, ":momentum_buffer"));
  }
  if (is_proximal()) names.push_back(anchor_name(parameter));
  return names;
}

std::vector<Update> Optimizer::updates(std::span<const Parameter> parameters, Values gradients,
                                       Value scalars) const {
  Graph& graph = scalars.graph();
  graph.set_origin({"", Phase::kUpdate});
  clip(parameters, gradients);
  std::vector<Update> updates;
  for (size_t k = 0; k < parameters.size(); ++k) {
    if (!gradients[k]) continue;
    const Parameter& parameter = parameters[k];
    graph.set_origin({parameter.layer, Phase::kUpdate});
    const double pull = parameter.l2 + parameter.decay;
    Value gradient = pull == 0 ? gradients[k] : gradients[k] + pull * parameter.value;
    Values slots = {parameter.value};
    for (const std::string& name : slot_names(parameter))
      slots.push_back(state(graph, name, parameter.value.type()));
    if (is_proximal()) {
      gradient = gradient + proximal_mu_ * (parameter.value - slots.back());
      slots.pop_back();
    }
    const Values updated = optimizer_update(rule_, scalars, gradient, slots);
    for (size_t slot = 0; slot < slots.size(); ++slot)
      updates.push_back({slots[slot], updated[slot]});
  }
  graph.set_origin({});
  return updates;
}

void Optimizer::write_scalars(int64_t step, float* scalars) const {
  const double rate = learning_rate(step);
  const auto t = static_cast<double>(step + 1);
  const bool adam = rule_.method == Method::kAdam;
  const double first = adam ? 1 - std::pow(rule_.beta1, t) : 1;
  const double second = adam ? std::sqrt(1 - std::pow(rule_.beta2, t)) : 1;
  scalars[0] = static_cast<float>(rate * second / first);
  // A subnormal epsilon would be flushed, and a weight with no gradient would get 0 / 0.
  scalars[1] = std::max(static_cast<float>(torch_epsilon_ ? epsilon_ * second : epsilon_),
                        std::numeric_limits<float>::min());
  scalars[2] = static_cast<float>(1 - rate * decoupled_decay_);
}

}  // namespace nntrainer
