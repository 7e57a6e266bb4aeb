#include "language/graph/vocabulary_loss.h"

#include <cmath>

#include "graph/op.h"
#include "kernels/reduction/softmax.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/shape.h"

namespace nntrainer::language {
namespace {

constexpr int64_t kElementsPerTask = 16384;

/// From a block of logits and the targets: the softmax over the block's other tokens, and the
/// logarithm of what that has divided by.
class RivalSoftmax final : public Op {
 public:
  explicit RivalSoftmax(int64_t first_token) : first_token_(first_token) {}
  std::string_view name() const override { return "rival_softmax"; }
  std::string attributes() const override { return cat(first_token_); }
  bool can_overwrite(int input, int output) const override { return input == 0 && output == 0; }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    return {inputs[0], {DType::kF32, {inputs[0].dim(0), 1}}};
  }
  Kernel prepare(const Signature& signature) const override {
    // Finite, so that a block of the target alone has a softmax, which then weighs nothing.
    static constexpr float kLeftOut = -1e30F;
    const int64_t rows = signature.out()[0];
    const int64_t width = signature.out()[1];
    const auto run = [=, this](const Call& call) {
      if (call.in(0) != call.out()) std::copy_n(call.in(0), rows * width, call.out());
      const float* targets = call.in(1);
      float* logits = call.out(0);
      float* logarithms = call.out(1);
      call.workspace.pool.for_ranges(
          rows, ceil_div(kElementsPerTask, width), [&](int64_t row, int64_t end, int) {
            for (; row < end; ++row) {
              float* own = logits + row * width;
              const int64_t target = static_cast<int64_t>(targets[row]) - first_token_;
              if (target >= 0 && target < width) own[target] = kLeftOut;
              const auto [largest, scaled] = kernels::softmax(own, own, width);
              logarithms[row] = largest + std::log(scaled);
            }
          });
    };
    return {run, {}, 20 * rows * width};
  }

 private:
  int64_t first_token_;
};

}  // namespace

Value vocabulary_losses(Value states, const Values& blocks, Value target_rows, Value targets,
                        bool training) {
  Value rivals;    // the logarithm of the sum of their exponentials
  Value expected;  // the mean of their rows, weighted by those
  int64_t first_token = 0;
  for (const Value block : blocks) {
    const Node& softmax =
        emit<RivalSoftmax>({linear(states, block, {}, true), targets}, first_token);
    first_token += block.dim(0).value();
    const Value mean = training ? linear(softmax.output(0), block) : Value();
    if (!rivals) {
      rivals = softmax.output(1);
      expected = mean;
      continue;
    }
    const Value lead = softmax.output(1) - rivals;
    if (training) expected = expected + sigmoid(lead) * (mean - expected);
    rivals = rivals + softplus(lead);
  }
  const Value margin = rivals - sum(states * target_rows, {1});
  if (!training) return softplus(margin);
  const Value gradient = stop_gradient(sigmoid(margin) * (expected - target_rows));
  // The second term is 0, and has that gradient.
  return stop_gradient(softplus(margin)) + sum((states - stop_gradient(states)) * gradient, {1});
}

}  // namespace nntrainer::language
