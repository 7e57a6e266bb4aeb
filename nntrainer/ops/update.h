#pragma once

#include <optional>

#include "graph/graph.h"

namespace nntrainer {

// Ops that give new values for states. Each throws `Code::kDiverged` when it runs rather than
// produce a number that is not finite. `step` holds a `kernels::StepScalars` as three floats.

struct UpdateRule {
  enum class Method { kSgd, kMomentum, kNesterov, kAdam };
  Method method = Method::kSgd;
  double beta1 = 0;  // also SGD's momentum
  double beta2 = 0;
};

/// `slots` is the weight, then SGD's velocity or Adam's two moments. Returns their new values.
Values optimizer_update(const UpdateRule& rule, Value step, Value gradient, const Values& slots);

/// If `op` is an `optimizer_update`. Its inputs are the step, the gradient and the slots.
std::optional<UpdateRule> update_rule(const Op& op);

/// An `optimizer_update` whose gradient is a^T b. It takes a in the gradient's place and b last.
std::shared_ptr<const Op> product_update(const UpdateRule& rule);
/// Whether that is faster than storing the gradient, and gives the same bits.
bool suits_product_update(const Shape& a, const Shape& b);

/// momentum * average + (1 - momentum) * sample
Value moving_average(Value average, Value sample, double momentum);

/// A copy of the scalar `loss`.
Value require_finite_loss(Value loss);

}  // namespace nntrainer
