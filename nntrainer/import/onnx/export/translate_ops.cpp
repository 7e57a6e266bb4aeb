#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

#include "import/graph/image_calls.h"
#include "import/onnx/export/translation.h"
#include "ops/attention.h"
#include "ops/convolution.h"
#include "ops/elementwise.h"
#include "ops/elementwise/rounding.h"
#include "ops/gather.h"
#include "ops/guard.h"
#include "ops/image/batch_norm_ops.h"
#include "ops/integer.h"
#include "ops/layer_norm.h"
#include "ops/matmul.h"
#include "ops/pooling.h"
#include "ops/recurrent.h"
#include "ops/reduce.h"
#include "ops/running_sum.h"
#include "ops/shape.h"
#include "ops/softmax.h"
#include "ops/statistics.h"

namespace nntrainer::onnx {
namespace {

using Integers = std::vector<int64_t>;
using Names = std::vector<std::string>;
using kernels::Function;

/// The layout that turns N:H:W:C, or a like shape of another rank, into ONNX's N:C:H:W.
Axes channels_second(int rank) {
  Axes layout = {0, rank - 1};
  for (int axis = 1; axis + 1 < rank; ++axis) layout.push_back(axis);
  return layout;
}

Value in(Value y, int index = 0) { return y.node().inputs[index]; }

/// Where `axis` of a value is in a tensor of that layout.
int64_t position(const Axes& layout, int axis) {
  return layout.rank() == 0 ? axis : inverse_permutation(layout)[axis];
}

/// That of the first operand that has one, for ops that work in any.
Axes shared_layout(Translation& out, Value y) {
  for (const Value x : y.node().inputs) {
    if (x.rank() == y.rank() && !Translation::is_fixed(x)) return out.translated(x).layout;
  }
  return {};
}

Names operands_in(Translation& out, Value y, const Axes& layout) {
  Names names;
  for (const Value x : y.node().inputs) {
    const bool as_it_is = x.rank() == 0 || layout.rank() == 0;
    names.push_back(as_it_is ? out.name_of(x) : out.name_of(with_rank(x, y.rank()), layout));
  }
  return names;
}

Attributes cast_to(DType dtype) { return {{"to", number_of(stored_type(dtype))}}; }

Translated translate_elementwise(Translation& out, Value y, Function function) {
  static constexpr std::array kTypes = {
#define NNTRAINER_ROW(id, name, arity, takes, gives, cost, onnx, ...) onnx,
      NNTRAINER_FUNCTIONS(NNTRAINER_ROW)
#undef NNTRAINER_ROW
  };
  const Value x = in(y);
  if (function == Function::kGelu)
    return out.translated(x * (erf(x / std::numbers::sqrt2) + 1) * 0.5);
  // The plain graph keeps what the simplifier would drop.
  if (function == Function::kMultiply && scalar_of(in(y, 1)) == 1 && x.type() == y.type())
    return out.translated(x);
  const std::string type = kTypes[static_cast<size_t>(function)];
  if (type.empty()) throw Error(Code::kNotSupported, "ONNX has no ", y.node().op->name());
  const Axes layout = shared_layout(out, y);
  return {out.add(type, operands_in(out, y, layout),
                  function == Function::kCast ? cast_to(y.dtype()) : Attributes()),
          layout};
}

/// Absent unless the codes fill a byte, which is how other engines know a quantised network.
std::optional<Translated> translate_rounding(Translation& out, Value y) {
  const auto rounding = rounded_to_grid(y);
  if (!rounding) return std::nullopt;
  const auto& [x, grid] = *rounding;
  if (grid.high - grid.low != UINT8_MAX || grid.low > 0 || grid.high < 0) return std::nullopt;
  const Translated real = out.translated(x);
  const std::string scale = out.name_of(scalar(y.graph(), grid.scale));
  const std::string zero = out.name_of(scalar(y.graph(), -grid.low, DType::kU8));
  return Translated{out.add("DequantizeLinear",
                            {out.add("QuantizeLinear", {real.name, scale, zero}), scale, zero}),
                    real.layout};
}

Translated translate_transpose(Translation& out, Value y) {
  const Translated& x = out.translated(in(y));
  const Axes back = inverse_permutation(*transpose_order(y));
  const Axes layout = x.layout.rank() == 0 ? back : permuted(back, x.layout);
  return {x.name, std::is_sorted(layout.begin(), layout.end()) ? Axes() : layout};
}

Translated translate_reshape(Translation& out, Value y) {
  Value x = in(y);
  while (is_reshape(x)) x = in(x);
  if (x.dims() == y.dims()) return out.translated(x);
  Dims dims = y.dims();
  const auto is_symbolic = [](const Dim& dim) { return !dim.is_constant(); };
  if (const auto open = std::find_if(dims.begin(), dims.end(), is_symbolic); open != dims.end())
    *open = -1;
  return {out.add("Reshape", {out.name_of(x), out.integers(dims)})};
}

Translated translate_slice(Translation& out, Value y) {
  const auto [axis, first] = *slice_call(y);
  const Translated x = out.translated(in(y));
  return {out.add("Slice", {x.name, out.integers({first}), out.integers({first + y.dim(axis)}),
                            out.integers({position(x.layout, axis)})}),
          x.layout};
}

Translated translate_concat(Translation& out, Value y) {
  int axis = 0;
  while (axis + 1 < y.rank() && in(y).dim(axis) == y.dim(axis)) ++axis;
  const Axes layout = shared_layout(out, y);
  return {out.add("Concat", operands_in(out, y, layout), {{"axis", position(layout, axis)}}),
          layout};
}

Translated translate_reduction(Translation& out, Value y, const std::string& type) {
  const Translated x = out.translated(in(y));
  Dims axes;
  for (int axis = 0; axis < y.rank(); ++axis) {
    if (in(y).dim(axis) != y.dim(axis)) axes.emplace_back(position(x.layout, axis));
  }
  // Without axes, ONNX would reduce them all.
  if (axes.empty()) axes.emplace_back(position(x.layout, y.rank() - 1));
  return {out.add(type, {x.name, out.integers(axes)}), x.layout};
}

Translated translate_accumulation(Translation& out, Value y) {
  // In the order of `Accumulation`.
  constexpr std::array kTypes = {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2"};
  return translate_reduction(out, y, kTypes[static_cast<size_t>(*accumulation_of(y))]);
}

std::string scalar_integer(Translation& out, const Dim& number) {
  return out.add("Squeeze", {out.integers({number})});
}

Translated translate_running_sum(Translation& out, Value y) {
  const auto [axis, kind] = *running_sum_call(y);
  const Translated x = out.translated(in(y));
  return {out.add("CumSum", {x.name, scalar_integer(out, position(x.layout, axis))},
                  {{"exclusive", int64_t{kind.exclusive}}, {"reverse", int64_t{kind.reverse}}}),
          x.layout};
}

Translated translate_iota(Translation& out, Value y) {
  const std::string range = out.add(
      "Range", {scalar_integer(out, 0), scalar_integer(out, y.dim(0)), scalar_integer(out, 1)});
  return {out.add("Cast", {range}, cast_to(y.dtype()))};
}

Translated translate_gather(Translation& out, Value y) {
  const GatherSettings settings = *gather_settings(*y.node().op);
  const bool looks_up_rows = settings.axis == 0 && !settings.per_element;
  return {out.add(settings.per_element ? "GatherElements" : "Gather",
                  {looks_up_rows ? out.matrix(in(y), 1) : out.name_of(in(y)),
                   out.name_of(cast(in(y, 1), DType::kI64))},
                  {{"axis", int64_t{settings.axis}}})};
}

Translated translate_matmul(Translation& out, Value y) {
  const MatmulCall call = *matmul_call(y);
  if (y.rank() > 2) {
    const auto oriented = [&](Value x, bool transposed) {
      return out.name_of(transposed ? move_axis(x, -1, -2) : x);
    };
    return {out.add("MatMul",
                    {oriented(call.a, call.transpose_a), oriented(call.b, call.transpose_b)})};
  }
  Names inputs = {out.name_of(call.a), out.matrix(call.b, call.transpose_b ? 1 : 0)};
  if (call.bias) inputs.push_back(out.name_of(call.bias));
  return {out.add("Gemm", inputs,
                  {{"transA", int64_t{call.transpose_a}}, {"transB", int64_t{call.transpose_b}}})};
}

Attributes window_attributes(const kernels::WindowAxis& rows, const kernels::WindowAxis& columns) {
  Attributes attributes = {
      {"kernel_shape", Integers{rows.size, columns.size}},
      {"strides", Integers{rows.stride, columns.stride}},
      {"pads", Integers{rows.before, columns.before, rows.after, columns.after}}};
  if (rows.dilation != 1 || columns.dilation != 1)
    attributes["dilations"] = Integers{rows.dilation, columns.dilation};
  return attributes;
}

Translated on_images(Translation& out, std::string type, Value x, Attributes attributes,
                     const Names& more = {}) {
  const Axes layout = channels_second(x.rank());
  Names inputs = {out.name_of(x, layout)};
  inputs.insert(inputs.end(), more.begin(), more.end());
  return {out.add(std::move(type), inputs, std::move(attributes)), layout};
}

Translated translate_convolution(Translation& out, Value y, const ConvolutionCall& call,
                                 bool transposed) {
  Attributes attributes = window_attributes(call.window.rows, call.window.columns);
  attributes["group"] = call.groups;
  if (transposed) {
    const auto [rows, columns] = extra_cells(y, call);
    attributes["output_padding"] = Integers{rows, columns};
  }
  Names weights = {out.name_of(call.weight, {3, 2, 0, 1})};
  if (call.bias) weights.push_back(out.name_of(call.bias));
  return on_images(out, transposed ? "ConvTranspose" : "Conv", call.x, attributes, weights);
}

Translated translate_pooling(Translation& out, Value y, const PoolingCall& call) {
  using Method = PoolingCall::Method;
  if (call.method == Method::kGlobalMax) return on_images(out, "GlobalMaxPool", in(y), {});
  const bool averages = call.method == Method::kAverage;
  const Window& window = counts_padding(call) ? call.counted : call.window;
  Attributes attributes = window_attributes(window.rows, window.columns);
  if (counts_padding(call)) attributes["count_include_pad"] = int64_t{1};
  if (window != call.window) attributes["ceil_mode"] = int64_t{1};
  if (averages && attributes.contains("dilations")) out.require_opset(19);
  return on_images(out, averages ? "AveragePool" : "MaxPool", in(y), attributes);
}

/// Ours has the variance in its scale already. Engines fold this operator into a convolution.
Translated translate_batch_norm(Translation& out, Value y) {
  constexpr float kEpsilon = 1e-5F;
  const Value scale = in(y, 2);
  if (y.rank() < 2 || !Translation::is_fixed(scale))
    return out.translated((in(y)-in(y, 1)) * scale + in(y, 3));
  const Value variance =
      constant(y.graph(), Tensor::full(bind_dims(scale.dims(), {}), 1 - kEpsilon));
  return on_images(
      out, "BatchNormalization", in(y), {{"epsilon", kEpsilon}},
      {out.name_of(scale), out.name_of(in(y, 3)), out.name_of(in(y, 1)), out.name_of(variance)});
}

Translated translate_layer_norm(Translation& out, Value y) {
  return {out.add("LayerNormalization", operands_in(out, y, {}),
                  {{"epsilon", static_cast<float>(*norm_epsilon(y))}})};
}

Translated translate_rms_norm(Translation& out, Value y) {
  const Value x = in(y);
  return out.translated(x / sqrt(mean(x * x, {-1}) + *norm_epsilon(y)) * in(y, 1));
}

Translated translate_causal_mask(Translation& out, Value y) {
  const Value queries = reshape(iota(y.graph(), y.dim(0)), {y.dim(0), 1});
  return out.translated(where(less(queries, iota(y.graph(), y.dim(1))),
                              scalar_like(y, -std::numeric_limits<float>::infinity()),
                              scalar_like(y, 0)));
}

Translated translate_distances(Translation& out, Value y) {
  const Value offsets = reshape(in(y), {y.dim(0), 1, in(y).dim(1)}) - in(y, 1);
  return out.translated(reshape(sqrt(sum(offsets * offsets, {2})), y.dims()));
}

}  // namespace

Translated translate_op(Translation& out, Value y) {
  const Op& op = *y.node().op;
  if (std::optional<Translated> rounded = translate_rounding(out, y)) return std::move(*rounded);
  if (recurrent_settings(y)) return translate_recurrent(out, y);
  if (const auto function = elementwise_function(op))
    return translate_elementwise(out, y, *function);
  if (const auto call = convolution_call(y)) return translate_convolution(out, y, *call, false);
  if (const auto call = transposed_convolution_call(y))
    return translate_convolution(out, y, *call, true);
  if (const auto call = pooling_call(y)) return translate_pooling(out, y, *call);
  if (transpose_order(y)) return translate_transpose(out, y);
  if (is_reshape(y)) return translate_reshape(out, y);
  if (slice_call(y)) return translate_slice(out, y);
  if (is_concat(y)) return translate_concat(out, y);
  if (is_sum(y)) return translate_reduction(out, y, "ReduceSum");
  if (accumulation_of(y)) return translate_accumulation(out, y);
  if (running_sum_call(y)) return translate_running_sum(out, y);
  if (is_iota(y)) return translate_iota(out, y);
  if (gather_settings(op)) return translate_gather(out, y);
  if (matmul_call(y)) return translate_matmul(out, y);
  if (op.as<Normalize>() != nullptr) return translate_batch_norm(out, y);
  if (is_rms_norm(y)) return translate_rms_norm(out, y);
  if (norm_epsilon(y)) return translate_layer_norm(out, y);
  if (is_causal_mask(y)) return translate_causal_mask(out, y);
  if (is_distances(y)) return translate_distances(out, y);
  if (is_guarded(y) || is_stop_gradient(y)) return out.translated(in(y));
  if (is_integer_power(y)) return {out.add("Pow", operands_in(out, y, {}))};
  if (is_broadcast(y)) return {out.add("Expand", {out.name_of(in(y)), out.integers(y.dims())})};
  if (const auto dim = dim_of(y))
    return {out.add("Cast", {scalar_integer(out, *dim)}, cast_to(y.dtype()))};
  if (is_softmax(y)) return {out.add("Softmax", {out.name_of(in(y))})};
  if (is_log_softmax(y)) return {out.add("LogSoftmax", {out.name_of(in(y))})};
  if (is_min_max(y)) {
    return {out.add(y.index() == 0 ? "ReduceMin" : "ReduceMax", {out.name_of(in(y))},
                    {{"keepdims", int64_t{0}}})};
  }
  throw Error(Code::kNotSupported, "the operation ", op.name(),
              " cannot be written as ONNX; export the weights as .safetensors");
}

}  // namespace nntrainer::onnx
