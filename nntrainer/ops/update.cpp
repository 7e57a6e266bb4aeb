#include "ops/update.h"

#include <atomic>
#include <cmath>

#include "graph/op.h"
#include "kernels/update.h"

namespace nntrainer {
namespace {

constexpr int64_t kElementsPerTask = 16384;

Error diverged(std::string_view what) {
  return Error(Code::kDiverged, "training diverged: ", what,
               " is not finite; lower the learning rate or scale the samples");
}

/// Inputs: step scalars, gradient, slots.
class OptimizerUpdate final : public Op {
 public:
  explicit OptimizerUpdate(const UpdateRule& rule) : rule_(rule) {}
  std::string_view name() const override { return rule_.method == Method::kAdam ? "adam" : "sgd"; }
  std::string attributes() const override {
    return cat(static_cast<int>(rule_.method), " ", rule_.beta1, " ", rule_.beta2);
  }
  bool can_overwrite(int input, int output) const override { return input == output + 2; }

  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    return {inputs.begin() + 2, inputs.end()};
  }

  Kernel prepare(const Signature& signature) const override {
    return {[this, count = signature.out().count()](const Call& call) {
      std::atomic<bool> finite = true;
      call.workspace.pool.for_ranges(count, kElementsPerTask, [&](int64_t begin, int64_t end, int) {
        if (!update(call, begin, end - begin)) finite = false;
      });
      if (!finite) throw diverged("a weight's update");
    }};
  }

 private:
  using Method = UpdateRule::Method;

  bool update(const Call& call, int64_t first, int64_t count) const {
    const kernels::StepScalars step{call.in(0)[0], call.in(0)[1], call.in(0)[2]};
    const float* gradient = call.in(1) + first;
    const auto slot = [&](int k) { return kernels::Slot{call.in(2 + k), call.out(k)}.at(first); };
    if (rule_.method == Method::kSgd) return kernels::sgd(step, gradient, slot(0), count);
    if (rule_.method == Method::kAdam) {
      return kernels::adam(step, rule_.beta1, rule_.beta2, gradient, slot(0), slot(1), slot(2),
                           count);
    }
    return kernels::sgd_momentum(step, static_cast<float>(rule_.beta1),
                                 rule_.method == Method::kNesterov, gradient, slot(0), slot(1),
                                 count);
  }

  UpdateRule rule_;
};

class MovingAverage final : public Op {
 public:
  explicit MovingAverage(double momentum) : momentum_(momentum) {}
  std::string_view name() const override { return "moving_average"; }
  std::string attributes() const override { return cat(momentum_); }
  bool can_overwrite(int /*input*/, int /*output*/) const override { return true; }

  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    ensure(inputs[0] == inputs[1], "a sample has the shape of its average");
    return {inputs[0]};
  }

  Kernel prepare(const Signature& signature) const override {
    return {[this, count = signature.out().count()](const Call& call) {
      if (!kernels::moving_average(momentum_, call.in(1), {call.in(0), call.out()}, count)) {
        throw diverged("a moving statistic");
      }
    }};
  }

 private:
  double momentum_;
};

class RequireFiniteLoss final : public Op {
 public:
  std::string_view name() const override { return "require_finite_loss"; }
  std::vector<Type> infer(std::span<const Type> inputs) const override { return {inputs[0]}; }
  Kernel prepare(const Signature& /*signature*/) const override {
    return {[](const Call& call) {
      if (!std::isfinite(*call.in(0))) throw diverged("the loss");
      *call.out() = *call.in(0);
    }};
  }
};

}  // namespace

Values optimizer_update(const UpdateRule& rule, Value step, Value gradient, const Values& slots) {
  Values inputs = {step, gradient};
  inputs.insert(inputs.end(), slots.begin(), slots.end());
  return emit<OptimizerUpdate>(inputs, rule).outputs();
}

Value moving_average(Value average, Value sample, double momentum) {
  Graph& graph = average.graph();
  const Origin origin = graph.origin();
  graph.set_origin({origin.layer, Phase::kUpdate});
  const Value updated = emit<MovingAverage>({average, sample}, momentum).output();
  graph.set_origin(origin);
  return updated;
}

Value require_finite_loss(Value loss) { return emit<RequireFiniteLoss>({loss}).output(); }

}  // namespace nntrainer
