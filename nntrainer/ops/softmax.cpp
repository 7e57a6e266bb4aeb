#include "ops/softmax.h"

#include "graph/op.h"
#include "kernels/softmax.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"

namespace nntrainer {
namespace {

class Softmax final : public Op {
 public:
  explicit Softmax(bool logarithm) : logarithm_(logarithm) {}
  std::string_view name() const override { return logarithm_ ? "log_softmax" : "softmax"; }
  bool can_overwrite(int /*input*/, int /*output*/) const override { return true; }

  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    resolve_axis(-1, inputs[0].rank());
    return {inputs[0]};
  }

  // In terms of the output, so that the input can be freed after the forward pass.
  Values gradient(const Backward& b) const override {
    if (logarithm_) return {b.dy() - exp(b.y()) * sum(b.dy(), {-1})};
    return {b.y() * (b.dy() - sum(b.dy() * b.y(), {-1}))};
  }

  Kernel prepare(const Signature& signature) const override {
    const int64_t width = signature.out()[-1];
    const int64_t rows = width == 0 ? 0 : signature.out().count() / width;
    const auto kernel = logarithm_ ? kernels::log_softmax : kernels::softmax;
    return {[=](const Call& call) {
      const float* x = call.in(0);
      float* y = call.out();
      call.workspace.pool.for_ranges(rows, ceil_div(8192, width + 1),
                                     [&](int64_t row, int64_t end, int) {
                                       for (; row < end; ++row)
                                         kernel(x + row * width, y + row * width, width);
                                     });
    }};
  }

 private:
  bool logarithm_;
};

}  // namespace

Value softmax(Value x) { return emit<Softmax>({x}, false).output(); }
Value log_softmax(Value x) { return emit<Softmax>({x}, true).output(); }

}  // namespace nntrainer
