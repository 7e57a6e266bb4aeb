#include "ops/image/convolution_op.h"

#include <array>

#include "ops/elementwise/clamp.h"
#include "ops/reduce.h"
#include "ops/window.h"

namespace nntrainer {

namespace {

/// Few channels do not fill a vector, so those are first summed as whole rows of the image.
Value bias_gradient(Value dy) {
  constexpr int64_t kFewChannels = 32;
  return sum_to(dy.dim(3).value() < kFewChannels ? sum(dy, {0, 1}) : dy, {dy.dim(3)});
}

}  // namespace

kernels::ConvolutionShape ConvolutionGeometry::bind(const Bindings& bindings) const {
  return {windowed_images(bind_dims(x, bindings), window), weight.back().value(), groups};
}

kernels::Epilogue ConvolutionTail::epilogue(const Call& call, int first) const {
  return {.bias = bias ? call.in(first + 2) : nullptr,
          .addend = addend ? call.in(first + addend_input()) : nullptr,
          .low = clamp.low,
          .high = clamp.high,
          .scale = scale ? call.in(first + scale_input()) : nullptr};
}

std::shared_ptr<const Op> Convolution::with_tail(const ConvolutionTail& tail) const {
  ensure(pass_ != Pass::kWeightGradient, "a weight gradient has no tail");
  return std::make_shared<Convolution>(pass_, geometry_, tail);
}

std::string_view Convolution::name() const {
  constexpr std::array kNames = {"convolution", "convolution_dx", "convolution_dw"};
  return kNames[static_cast<size_t>(pass_)];
}

std::string Convolution::attributes() const {
  return cat(static_cast<int>(pass_), " ", window_attributes(geometry_.window), " ",
             geometry_.groups, " ", geometry_.x, " ", int{tail_.bias}, int{tail_.scale},
             int{tail_.addend}, int{geometry_.is_packed}, " ", clamp_attributes(tail_.clamp));
}

std::vector<Type> Convolution::infer(std::span<const Type> inputs) const {
  require_float32(name(), inputs);
  if (pass_ == Pass::kWeightGradient) return {{DType::kF32, geometry_.weight}};
  const Dims& dims = pass_ == Pass::kForward ? geometry_.y : geometry_.x;
  if (tail_.bias && inputs[2].dims != Dims{dims.back()}) {
    throw invalid("the bias is ", inputs[2].dims, ", but the convolution gives ", dims.back(),
                  " channels");
  }
  return {{DType::kF32, dims}};
}

Values Convolution::gradient(const Backward& backward) const {
  ensure(pass_ != Pass::kWeightGradient && !tail_.scale, "this convolution has a derivative");
  const auto other_pass = [&](Pass pass, Value first, Value second) {
    return emit<Convolution>({first, second}, pass, geometry_).output();
  };
  const Value x = backward.x(0);
  const Value weight = backward.x(1);
  const Value dy = through_clamp(backward.dy(), backward.y(), tail_.clamp);
  Values parts(2);
  if (tail_.bias) parts.push_back(bias_gradient(dy));
  if (tail_.addend) parts.push_back(dy);
  // The weight's gradient comes last, when nothing else will read the weight.
  if (pass_ == Pass::kForward) {
    parts[0] = other_pass(Pass::kInputGradient, dy, weight);
    parts[1] = other_pass(Pass::kWeightGradient, x, dy);
  } else {
    parts[0] = other_pass(Pass::kForward, dy, weight);
    parts[1] = other_pass(Pass::kWeightGradient, dy, x);
  }
  return parts;
}

Kernel Convolution::prepare(const Signature& signature) const {
  const kernels::ConvolutionShape shape = geometry_.bind(signature.bindings);
  return call(kernels::convolution_kernel(pass_, shape, signature.frugal), shape);
}

Kernel Convolution::call(const kernels::ConvolutionKernel& kernel,
                         const kernels::ConvolutionShape& shape) const {
  const auto run = [run = kernel.run, tail = tail_,
                    is_packed = geometry_.is_packed](const Call& call) {
    run({call.in(0), call.in(1), call.out(), tail.epilogue(call), is_packed}, call.workspace);
  };
  return {run, kernel.scratch, 2 * shape.out_pixels() * shape.weights()};
}

}  // namespace nntrainer
