#include "ops/softmax.h"

#include "graph/op.h"
#include "kernels/reduction/softmax.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"

namespace nntrainer {
namespace {

/// A kernel that calls `body(call, offset, width)` for each row of the output.
template <typename Body>
Kernel row_kernel(const Signature& signature, int64_t flops_per_element, const Body& body) {
  constexpr int64_t kElementsPerTask = 8192;
  const int64_t width = signature.out()[-1];
  const int64_t rows = width == 0 ? 0 : signature.out().count() / width;
  const auto run = [=](const Call& call) {
    call.workspace.pool.for_ranges(rows, ceil_div(kElementsPerTask, width + 1),
                                   [&](int64_t row, int64_t end, int /*thread*/) {
                                     for (; row < end; ++row) body(call, row * width, width);
                                   });
  };
  return {run, {}, flops_per_element * rows * width};
}

/// Inputs: the softmax and its gradient.
class SoftmaxGradient final : public Op {
 public:
  std::string_view name() const override { return "softmax_gradient"; }
  bool can_overwrite(int /*input*/, int /*output*/) const override { return true; }
  std::vector<Type> infer(std::span<const Type> inputs) const override { return {inputs[0]}; }

  Kernel prepare(const Signature& signature) const override {
    return row_kernel(signature, 4, [](const Call& call, int64_t at, int64_t width) {
      kernels::softmax_gradient(call.in(0) + at, call.in(1) + at, call.out() + at, width);
    });
  }
};

class Softmax final : public Op {
 public:
  explicit Softmax(bool logarithm) : logarithm_(logarithm) {}
  bool logarithm() const { return logarithm_; }
  std::string_view name() const override { return logarithm_ ? "log_softmax" : "softmax"; }
  std::string attributes() const override { return cat(int{logarithm_}); }
  bool can_overwrite(int /*input*/, int /*output*/) const override { return true; }

  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    resolve_axis(-1, inputs[0].rank());
    return {inputs[0]};
  }

  // In terms of the output, so that the input can be freed after the forward pass.
  Values gradient(const Backward& b) const override {
    if (logarithm_) return {b.dy() - exp(b.y()) * sum(b.dy(), {-1})};
    return emit<SoftmaxGradient>({b.y(), b.dy()}).outputs();
  }

  Kernel prepare(const Signature& signature) const override {
    return row_kernel(signature, 5, [this](const Call& call, int64_t at, int64_t width) {
      if (logarithm_) return kernels::log_softmax(call.in(0) + at, call.out() + at, width);
      kernels::softmax(call.in(0) + at, call.out() + at, width);
    });
  }

 private:
  bool logarithm_;
};

}  // namespace

Value softmax(Value x) { return emit<Softmax>({x}, false).output(); }
Value log_softmax(Value x) { return emit<Softmax>({x}, true).output(); }

bool is_softmax(Value y) { return y.made_by<Softmax>() != nullptr && !is_log_softmax(y); }

bool is_log_softmax(Value y) {
  const auto* op = y.made_by<Softmax>();
  return op != nullptr && op->logarithm();
}

}  // namespace nntrainer
