#include "ops/image/streamed_convolution.h"

#include "kernels/convolution/depthwise/depthwise.h"
#include "kernels/convolution/direct/pointwise.h"
#include "ops/image/batch_norm_ops.h"

namespace nntrainer {
namespace {

/// Reads one operand from the inputs at `next`, and moves that past them.
kernels::PixelSource take_source(const Call& call, int& next,
                                 const std::optional<kernels::Clamp>& clamp, bool gradient) {
  kernels::PixelSource source{call.in(next++)};
  if (!clamp) return source;
  source.norm = normalization_of(call, next, *clamp);
  next += 3;
  if (!gradient) return source;
  source.dy = call.in(next);
  source.correction = {call.in(next + 1), call.in(next + 2)};
  next += 3;
  return source;
}

class Streamed final : public Op {
 public:
  explicit Streamed(const StreamedConvolution& settings) : s_(settings) {}

  std::string_view name() const override {
    if (is_depthwise(s_.shape))
      return s_.work.backward ? "depthwise_norm_backward" : "depthwise_norm";
    return s_.work.backward ? "pointwise_norm_backward" : "pointwise_norm";
  }

  std::vector<Type> infer(std::span<const Type> /*inputs*/) const override {
    ensure(false, "a streamed convolution is never part of a graph");
    return {};
  }

  Kernel prepare(const Signature& signature) const override {
    const auto make =
        is_depthwise(s_.shape) ? kernels::streamed_depthwise : kernels::streamed_pointwise;
    kernels::StreamedWork work = s_.work;
    work.narrow = signature.narrow;
    const kernels::StreamedKernel kernel = make(work, s_.shape);
    const int products = int{s_.has_result} + int{s_.work.weight_gradient};
    return {[this, run = kernel.run](const Call& call) { run(operands(call), call.workspace); },
            kernel.scratch, products * 2 * s_.shape.out_pixels() * s_.shape.weights()};
  }

 private:
  kernels::StreamedOperands operands(const Call& call) const {
    int input = 0;
    int output = 0;
    kernels::StreamedOperands o{take_source(call, input, s_.x_clamp, false)};
    if (s_.work.backward) {
      o.dy = take_source(call, input, s_.dy_clamp, true);
      o.dweight = call.out(output++);
    }
    if (s_.has_result) {
      o.weight = call.in(input++);
      o.result = call.out(output++);
    }
    if (input < std::ssize(call.inputs)) o.epilogue.bias = call.in(input);
    for (int k = 0; s_.work.statistics && k < 2; ++k) o.statistics[k] = call.out(output + k);
    return o;
  }

  StreamedConvolution s_;
};

}  // namespace

bool can_stream(const kernels::ConvolutionShape& shape) {
  return is_depthwise(shape) || suits_streamed_pointwise(shape);
}

std::shared_ptr<const Op> streamed_convolution_op(const StreamedConvolution& settings) {
  return std::make_shared<const Streamed>(settings);
}

}  // namespace nntrainer
