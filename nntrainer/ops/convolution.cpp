#include "ops/convolution.h"

#include "graph/op.h"
#include "kernels/convolution.h"
#include "ops/reduce.h"

namespace nntrainer {
namespace {

using Pass = kernels::ConvolutionPass;

/// What the three passes of one convolution share.
struct Geometry {
  Window window;
  int64_t groups;
  Dims x, weight, y;

  const Dims& result(Pass pass) const {
    return pass == Pass::kForward ? y : pass == Pass::kInputGradient ? x : weight;
  }
};

Value emit_pass(Pass pass, const Geometry& geometry, Value first, Value second, Value bias = {});

/// One pass of a convolution. Inputs: the pass's two operands, then optionally a bias.
/// The derivative of each pass is made of the other two.
class Convolution final : public Op {
 public:
  Convolution(Pass pass, Geometry geometry) : pass_(pass), geometry_(std::move(geometry)) {}

  Pass pass() const { return pass_; }
  const Geometry& geometry() const { return geometry_; }

  std::string_view name() const override {
    constexpr std::array kNames = {"convolution", "convolution_dx", "convolution_dw"};
    return kNames[static_cast<size_t>(pass_)];
  }
  std::string attributes() const override {
    return cat(window_attributes(geometry_.window), " ", geometry_.groups, " ", geometry_.x);
  }

  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    const Dims& dims = geometry_.result(pass_);
    if (inputs.size() > 2 && inputs[2].dims != Dims{dims.back()}) {
      throw invalid("the bias is ", inputs[2].dims, ", but the convolution gives ", dims.back(),
                    " channels");
    }
    return {{DType::kF32, dims}};
  }

  Values gradient(const Backward& b) const override {
    ensure(pass_ != Pass::kWeightGradient, "a weight gradient is not differentiated");
    const bool forward = pass_ == Pass::kForward;
    const Value dy = b.dy();
    // The weight's gradient comes last, when nothing else will read the weight.
    const Value dbias = b.node.inputs.size() > 2 ? sum_to(dy, b.x(2).dims()) : Value();
    const Value dx =
        emit_pass(forward ? Pass::kInputGradient : Pass::kForward, geometry_, dy, b.x(1));
    const Value dweight =
        emit_pass(Pass::kWeightGradient, geometry_, forward ? b.x() : dy, forward ? dy : b.x());
    return {dx, dweight, dbias};
  }

  Kernel prepare(const Signature& signature) const override {
    const kernels::ConvolutionShape shape{
        windowed_images(bind_dims(geometry_.x, signature.bindings), geometry_.window),
        geometry_.weight.back().value(), geometry_.groups};
    const auto kernel = kernels::convolution_kernel(pass_, shape, signature.frugal);
    const auto run = [kernel](const Call& call) {
      const kernels::Epilogue epilogue{call.inputs.size() > 2 ? call.in(2) : nullptr};
      kernel.run({call.in(0), call.in(1), call.out(), epilogue}, call.workspace);
    };
    return {run, kernel.scratch, 2 * shape.out_pixels() * shape.weights()};
  }

 private:
  Pass pass_;
  Geometry geometry_;
};

Value emit_pass(Pass pass, const Geometry& geometry, Value first, Value second, Value bias) {
  Values inputs = {first, second};
  if (bias) inputs.push_back(bias);
  return emit<Convolution>(inputs, pass, geometry).output();
}

void check_weight(Value x, Value weight, const Window& window, int64_t groups) {
  if (x.rank() != 4 || weight.rank() != 4 || weight.dim(0) != window.rows.size ||
      weight.dim(1) != window.columns.size) {
    throw invalid("a ", window.rows.size, " by ", window.columns.size, " convolution got images ",
                  x.dims(), " and the weight ", weight.dims(),
                  "; both need four axes, and the weight's first two are the kernel's");
  }
  if (groups < 1 || weight.dim(3).value() % groups != 0) {
    throw invalid("groups = ", groups, " does not divide the ", weight.dim(3),
                  " filters; use a divisor of ", weight.dim(3));
  }
}

void check_channels(Value x, const Dim& expected) {
  if (x.dim(3) != expected) {
    throw invalid("the convolution's weight is for ", expected, " channels, but the input has ",
                  x.dim(3));
  }
}

/// The extent that `axis` would shrink to `extent`.
Dim expanded(const Dim& extent, const WindowAxis& axis, int64_t extra, std::string_view cells) {
  if (extra < 0 || extra >= axis.stride) {
    throw invalid("cannot add ", extra, " ", cells, " to a transposed convolution of stride ",
                  axis.stride, "; use fewer than the stride");
  }
  const Dim whole = (extent - 1) * axis.stride + axis.reach() + extra;
  if (whole.is_constant() && whole.value() <= axis.before + axis.after) {
    throw invalid("the padding crops ", axis.before + axis.after, " ", cells,
                  ", but the output has only ", whole, "; use less padding");
  }
  return whole - axis.before - axis.after;
}

}  // namespace

Value convolution(Value x, Value weight, Value bias, const Window& window, int64_t groups) {
  check_weight(x, weight, window, groups);
  check_channels(x, weight.dim(2) * groups);
  Dims y = windowed_dims(x.dims(), window);
  y.back() = weight.dim(3);
  return emit_pass(Pass::kForward, {window, groups, x.dims(), weight.dims(), y}, x, weight, bias);
}

Value transposed_convolution(Value x, Value weight, Value bias, const Window& window,
                             int64_t groups, std::array<int64_t, 2> extra) {
  check_weight(x, weight, window, groups);
  check_channels(x, weight.dim(3));
  const Dims result = {x.dim(0), expanded(x.dim(1), window.rows, extra[0], "rows"),
                       expanded(x.dim(2), window.columns, extra[1], "columns"),
                       weight.dim(2) * groups};
  windowed_dims(result, window);
  return emit_pass(Pass::kInputGradient, {window, groups, result, weight.dims(), x.dims()}, x,
                   weight, bias);
}

std::optional<ConvolutionCall> convolution_call(Value y) {
  const auto* op = y.made_by<Convolution>();
  if (op == nullptr || op->pass() != Pass::kForward) return std::nullopt;
  const Values& inputs = y.node().inputs;
  return ConvolutionCall{inputs[0], inputs[1], inputs.size() > 2 ? inputs[2] : Value(),
                         op->geometry().window, op->geometry().groups};
}

}  // namespace nntrainer
