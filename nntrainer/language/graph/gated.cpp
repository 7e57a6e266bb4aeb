#include "language/graph/gated.h"

#include <numbers>

#include "graph/op.h"
#include "kernels/elementwise/gate.h"
#include "layers/activation.h"
#include "ops/elementwise.h"

namespace nntrainer::language {
namespace {

constexpr int64_t kElementsPerTask = 8192;

/// With dy as a third input, it gives the gradients of the other two.
class Gated final : public Op {
 public:
  Gated(const kernels::Gate& form, bool is_gradient) : form_(form), is_gradient_(is_gradient) {}
  std::string_view name() const override { return is_gradient_ ? "gated_gradient" : "gated"; }
  std::string attributes() const override {
    return cat(form_.linear, " ", form_.cubic, " ", int{is_gradient_});
  }
  bool can_overwrite(int input, int output) const override { return input == output; }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    return {inputs.begin(), inputs.begin() + (is_gradient_ ? 2 : 1)};
  }
  Values gradient(const Backward& b) const override {
    return emit<Gated>({b.x(0), b.x(1), b.dy()}, form_, true).outputs();
  }
  Kernel prepare(const Signature& signature) const override {
    const int64_t count = signature.out().count();
    const auto run = [this, count](const Call& call) {
      call.workspace.pool.for_ranges(count, kElementsPerTask, [&](int64_t i, int64_t end, int) {
        if (!is_gradient_)
          return kernels::gate(form_, call.in(0) + i, call.in(1) + i, call.out() + i, end - i);
        kernels::gate_gradient(form_, call.in(0) + i, call.in(1) + i, call.in(2) + i,
                               call.out(0) + i, call.out(1) + i, end - i);
      });
    };
    return {run, {}, 12 * count};
  }

 private:
  kernels::Gate form_;
  bool is_gradient_;
};

}  // namespace

Value gated(std::string_view activation, Value x, Value up) {
  // (1 + tanh(z)) / 2 is sigmoid(2 z).
  constexpr auto kGelu = static_cast<float>(2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  const bool is_swish = activation == "swish";
  if (!x.graph().simplifies() || (!is_swish && activation != "tanh_gelu"))
    return activate(activation, x) * up;
  return emit<Gated>({x, up},
                     is_swish ? kernels::Gate{1, 0} : kernels::Gate{kGelu, 0.044715F * kGelu},
                     false)
      .output();
}

}  // namespace nntrainer::language
