#pragma once

#include <span>

#include "graph/program.h"
#include "layers/parameter.h"
#include "ops/update.h"
#include "optimizers/scheduler.h"

namespace nntrainer {

struct OptimizerType {
  std::string_view name;
  std::string_view help;
  Keys keys;
};

const std::vector<OptimizerType>& optimizer_types();

/// The slot with the values that `proximal_mu` pulls a parameter towards.
std::string anchor_name(const Parameter& parameter);

/// Turns gradients into updates in the graph, and works out the scalars that those take each step.
class Optimizer {
 public:
  /// From an [optimizer] section and a [LearningRateScheduler] section, which may be null.
  Optimizer(const Section& optimizer, const Section* scheduler);

  std::string_view type() const { return type_; }
  bool is_proximal() const { return proximal_mu_ > 0; }
  double learning_rate(int64_t step) const { return schedule_(step); }

  /// The names of the states kept for a trainable parameter, which have its shape and start at 0:
  /// none, SGD's velocity, or Adam's first and second moment; and then any anchor.
  std::vector<std::string> slot_names(const Parameter& parameter) const;

  /// Clips, regularises, decays and updates. `gradients` has an entry for each parameter, absent if
  /// it is not to change. `scalars` is an input of `kScalarCount` floats.
  std::vector<Update> updates(std::span<const Parameter> parameters, Values gradients,
                              Value scalars) const;

  static constexpr int64_t kScalarCount = 3;
  /// For the step that follows `step` completed ones.
  void write_scalars(int64_t step, float* scalars) const;

 private:
  std::string_view type_;
  UpdateRule rule_;
  double epsilon_ = 0;
  double decoupled_decay_ = 0;
  double proximal_mu_ = 0;
  bool torch_epsilon_ = false;
  RateSchedule schedule_;
};

}  // namespace nntrainer
