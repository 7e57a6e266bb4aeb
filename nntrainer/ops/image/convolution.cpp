#include "ops/convolution.h"

#include "ops/image/convolution_op.h"

namespace nntrainer {
namespace {

using Pass = kernels::ConvolutionPass;

// A plan holds a table that grows with the kernel's size and stride along each axis.
constexpr int64_t kMostTaps = 65536;

Value emit_pass(Pass pass, const ConvolutionGeometry& geometry, Value x, Value weight, Value bias) {
  Values inputs = {x, weight};
  if (bias) inputs.push_back(bias);
  return emit<Convolution>(inputs, pass, geometry, ConvolutionTail{.bias = inputs.size() > 2})
      .output();
}

std::optional<ConvolutionCall> call_of(Value y, Pass pass) {
  const auto* op = y.made_by<Convolution>();
  if (op == nullptr || op->pass() != pass || !op->tail().plain()) return std::nullopt;
  const Values& inputs = y.node().inputs;
  return ConvolutionCall{inputs[0], inputs[1], op->tail().bias ? inputs[2] : Value(),
                         op->geometry().window, op->geometry().groups};
}

void check_weight(Value x, Value weight, const Window& window, int64_t groups) {
  if (x.rank() != 4 || weight.rank() != 4 || weight.dim(0) != window.rows.size ||
      weight.dim(1) != window.columns.size) {
    throw invalid("a ", window.rows.size, " by ", window.columns.size, " convolution got images ",
                  x.dims(), " and the weight ", weight.dims(),
                  "; both need four axes, and the weight's first two are the kernel's");
  }
  for (const WindowAxis& axis : {window.rows, window.columns}) {
    if (axis.size <= kMostTaps && axis.stride <= kMostTaps) continue;
    throw invalid("the kernel has size ", axis.size, " and stride ", axis.stride, "; use at most ",
                  kMostTaps, " for each");
  }
  if (weight.dim(2) == 0 || weight.dim(3) == 0) {
    throw invalid("the convolution's weight is ", weight.dims(),
                  "; it needs a channel and a filter");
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

std::optional<ConvolutionCall> convolution_call(Value y) { return call_of(y, Pass::kForward); }

std::optional<ConvolutionCall> transposed_convolution_call(Value y) {
  return call_of(y, Pass::kInputGradient);
}

}  // namespace nntrainer
