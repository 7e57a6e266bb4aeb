#include "ops/layer_norm.h"

#include "graph/op.h"
#include "kernels/reduction/layer_norm.h"
#include "ops/elementwise.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

struct Settings {
  double epsilon;
  bool centered;

  std::string text() const { return cat(epsilon, " ", int{centered}); }
  kernels::LayerNorm on(const Shape& x) const {
    return {x.count(0, x.rank() - 1), x[-1], static_cast<float>(epsilon), centered};
  }
};

/// (x, scale, dy) to the gradients of x, the scale and the shift.
class LayerNormGradient final : public Op {
 public:
  explicit LayerNormGradient(const Settings& settings) : settings_(settings) {}
  std::string_view name() const override {
    return settings_.centered ? "layer_norm_gradient" : "rms_norm_gradient";
  }
  std::string attributes() const override { return settings_.text(); }
  bool can_overwrite(int input, int output) const override { return input != 1 && output == 0; }

  std::vector<Type> infer(std::span<const Type> inputs) const override {
    return {inputs[0], inputs[1], inputs[1]};
  }

  Kernel prepare(const Signature& signature) const override {
    const kernels::LayerNorm norm = settings_.on(signature.in(0));
    const auto run = [norm](const Call& call) {
      kernels::layer_norm_gradient(norm, call.in(0), call.in(1), call.in(2),
                                   {call.out(0), call.out(1), call.out(2)}, call.workspace);
    };
    return {run, kernels::layer_norm_gradient_scratch(norm), 14 * signature.out().count()};
  }

 private:
  Settings settings_;
};

/// Inputs: x, the scale and optionally the shift.
class LayerNorm final : public Op {
 public:
  explicit LayerNorm(const Settings& settings) : settings_(settings) {}
  const Settings& settings() const { return settings_; }
  std::string_view name() const override { return settings_.centered ? "layer_norm" : "rms_norm"; }
  std::string attributes() const override { return settings_.text(); }
  bool can_overwrite(int input, int /*output*/) const override { return input == 0; }

  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    return {inputs[0]};
  }

  Values gradient(const Backward& b) const override {
    return emit<LayerNormGradient>({b.x(0), b.x(1), b.dy()}, settings_).outputs();
  }

  Kernel prepare(const Signature& signature) const override {
    const auto run = [norm = settings_.on(signature.in(0))](const Call& call) {
      const float* shift = call.inputs.size() > 2 ? call.in(2) : nullptr;
      kernels::layer_norm(norm, call.in(0), call.in(1), shift, call.out(), call.workspace.pool);
    };
    return {run, {}, 7 * signature.out().count()};
  }

 private:
  Settings settings_;
};

/// `factor` with one entry for each column of `x`.
Value as_row(Value factor, Value x) {
  Dims dims(with_rank(factor, 1).rank(), 1);
  dims.back() = x.dim(-1);
  return reshape(broadcast_to(factor, dims), {x.dim(-1)});
}

Value normalize(Value x, Value scale, Value shift, const Settings& settings) {
  Values inputs = {x, as_row(scale ? scale : scalar_like(x, 1), x)};
  if (shift) inputs.push_back(as_row(shift, x));
  return emit<LayerNorm>(inputs, settings).output();
}

}  // namespace

Value layer_norm(Value x, Value scale, Value shift, double epsilon) {
  return normalize(x, scale, shift, {epsilon, true});
}

Value rms_norm(Value x, Value scale, double epsilon) {
  return normalize(x, scale, {}, {epsilon, false});
}

std::optional<double> norm_epsilon(Value y) {
  const auto* op = y.made_by<LayerNorm>();
  return op != nullptr ? std::optional(op->settings().epsilon) : std::nullopt;
}

bool is_rms_norm(Value y) {
  const auto* op = y.made_by<LayerNorm>();
  return op != nullptr && !op->settings().centered;
}

}  // namespace nntrainer
