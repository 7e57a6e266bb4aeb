#include "ops/elementwise.h"

#include <algorithm>
#include <numbers>

#include "graph/leaf.h"
#include "kernels/strided.h"
#include "ops/reduce.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

using kernels::Function;

constexpr std::array<std::string_view, 26> kNames = {
    "cast", "negate",     "abs",   "sqrt",     "exp",      "log",    "sin",
    "cos",  "tan",        "tanh",  "sigmoid",  "softplus", "erf",    "relu",
    "gelu", "gelu_slope", "add",   "subtract", "multiply", "divide", "pow",
    "less", "less_equal", "equal", "where",    "clamp"};

Value apply(Function function, Values operands, DType result);

Value apply(Function function, const Values& operands) {
  return apply(function, operands, operands.back().dtype());
}

/// Gradients at the shape of the result, before they are summed over broadcast axes.
Values derivative(Function function, const Backward& b) {
  const Value x = b.x();
  const Value y = b.y();
  const Value dy = b.dy();
  const Value zero = scalar_like(dy, 0);
  switch (function) {
    case Function::kCast:
      return {cast(dy, x.dtype())};
    case Function::kNegate:
      return {-dy};
    case Function::kAbs:
      return {where(less(zero, x), dy, where(less(x, zero), -dy, zero))};
    case Function::kSqrt:
      return {dy / (2 * y)};
    case Function::kExp:
      return {dy * y};
    case Function::kLog:
      return {dy / x};
    case Function::kSin:
      return {dy * cos(x)};
    case Function::kCos:
      return {-(dy * sin(x))};
    case Function::kTan:
      return {dy * (1 + y * y)};
    case Function::kTanh:
      return {dy * (1 - y * y)};
    case Function::kSigmoid:
      return {dy * y * (1 - y)};
    case Function::kSoftplus:
      return {dy * sigmoid(x)};
    case Function::kErf:
      return {dy * exp(-(x * x)) * (2 * std::numbers::inv_sqrtpi)};
    case Function::kRelu:
      return {where(less(zero, y), dy, zero)};
    case Function::kGelu:
      return {dy * apply(Function::kGeluSlope, {x})};
    case Function::kAdd:
      return {dy, dy};
    case Function::kSubtract:
      return {dy, -dy};
    case Function::kMultiply:
      return {dy * b.x(1), dy * x};
    case Function::kDivide:
      return {dy / b.x(1), -(dy * y / b.x(1))};
    case Function::kPow:
      return {dy * b.x(1) * pow(x, b.x(1) - 1), dy * y * log(x)};
    case Function::kWhere:
      return {Value(), where(x, dy, zero), where(x, zero, dy)};
    case Function::kClamp:
      return {where(less(b.x(1), y), where(less(y, b.x(2)), dy, zero), zero)};
    default:
      return {};
  }
}

class Elementwise final : public Op {
 public:
  Elementwise(Function function, DType result) : function_(function), result_(result) {}

  Function function() const { return function_; }
  std::string_view name() const override { return kNames[static_cast<size_t>(function_)]; }
  std::string attributes() const override { return cat(result_); }
  bool can_overwrite(int /*input*/, int /*output*/) const override { return true; }

  std::vector<Type> infer(std::span<const Type> inputs) const override {
    Dims dims;
    for (const Type& input : inputs) {
      if (input.dtype != DType::kBool) require_float32(name(), {&input, 1});
      dims = broadcast_dims(name(), dims, input.dims);
    }
    return {{result_, dims}};
  }

  Values gradient(const Backward& backward) const override {
    Values parts = derivative(function_, backward);
    for (int k = 0; k < static_cast<int>(parts.size()); ++k) {
      if (parts[k] && backward.wanted[k]) parts[k] = sum_to(parts[k], backward.x(k).dims());
    }
    return parts;
  }

  Kernel prepare(const Signature& signature) const override {
    const int arity = static_cast<int>(signature.inputs.size());
    std::array<Strides, 4> strides;
    for (int k = 0; k < 4; ++k) {
      strides[k] = kernels::broadcast_strides(k < arity ? signature.in(k) : signature.out(),
                                              signature.out());
    }
    const kernels::StridedLoop<4> loop(signature.out(), strides);
    return {[this, loop, arity](const Call& call) {
      loop.for_runs(0, loop.count(), [&](const auto& at, int64_t length) {
        std::array<kernels::Operand, 3> operands{};
        for (int k = 0; k < arity; ++k) {
          const Tensor& x = call.inputs[k];
          operands[k] = {x.raw() + at[k] * size_of(x.dtype()), x.dtype(), loop.steps()[k]};
        }
        kernels::apply(function_, operands.data(), arity,
                       call.outputs[0].raw() + at[3] * size_of(result_), result_, length);
      });
    }};
  }

 private:
  Function function_;
  DType result_;
};

/// Transposes move behind elementwise ops, where they meet their inverses and cancel. That is how a
/// network of convolutions comes to run channels-last throughout.
Value apply(Function function, Values operands, DType result) {
  Dims dims;
  for (const Value x : operands)
    dims = broadcast_dims(kNames[static_cast<size_t>(function)], dims, x.dims());
  const auto leader = std::find_if(operands.begin(), operands.end(),
                                   [&](Value x) { return transpose_order(x) && x.dims() == dims; });
  if (leader == operands.end() || !leader->graph().simplifies()) {
    return emit<Elementwise>(operands, function, result).output();
  }
  const Axes order = *transpose_order(*leader);
  for (Value& x : operands) {
    if (x.rank() > 0) x = transpose(with_rank(x, order.rank()), inverse_permutation(order));
  }
  return transpose(emit<Elementwise>(operands, function, result).output(), order);
}

}  // namespace

Value scalar(Graph& graph, double number, DType dtype) {
  const Tensor tensor = Tensor::uninitialized({}, dtype);
  *tensor.data() = static_cast<float>(number);
  return constant(graph, tensor);
}

std::optional<double> scalar_of(Value x) {
  const Tensor* tensor = constant_of(x);
  if (tensor == nullptr || tensor->count() != 1 || tensor->dtype() != DType::kF32)
    return std::nullopt;
  return *tensor->data();
}

Value add(Value a, Value b) { return apply(Function::kAdd, {a, b}); }
Value operator-(Value x) { return apply(Function::kNegate, {x}); }
Value operator-(Value a, Value b) { return apply(Function::kSubtract, {a, b}); }
Value operator*(Value a, Value b) { return apply(Function::kMultiply, {a, b}); }
Value operator/(Value a, Value b) { return apply(Function::kDivide, {a, b}); }
Value pow(Value base, Value exponent) { return apply(Function::kPow, {base, exponent}); }
Value cast(Value x, DType dtype) {
  return x.dtype() == dtype ? x : apply(Function::kCast, {x}, dtype);
}
Value abs(Value x) { return apply(Function::kAbs, {x}); }
Value sqrt(Value x) { return apply(Function::kSqrt, {x}); }
Value exp(Value x) { return apply(Function::kExp, {x}); }
Value log(Value x) { return apply(Function::kLog, {x}); }
Value sin(Value x) { return apply(Function::kSin, {x}); }
Value cos(Value x) { return apply(Function::kCos, {x}); }
Value tan(Value x) { return apply(Function::kTan, {x}); }
Value tanh(Value x) { return apply(Function::kTanh, {x}); }
Value sigmoid(Value x) { return apply(Function::kSigmoid, {x}); }
Value softplus(Value x) { return apply(Function::kSoftplus, {x}); }
Value erf(Value x) { return apply(Function::kErf, {x}); }
Value relu(Value x) { return apply(Function::kRelu, {x}); }
Value gelu(Value x) { return apply(Function::kGelu, {x}); }

Value clamp(Value x, double low, double high) {
  return apply(Function::kClamp, {x, scalar_like(x, low), scalar_like(x, high)});
}

Value less(Value a, Value b) { return apply(Function::kLess, {a, b}, DType::kBool); }
Value less_equal(Value a, Value b) { return apply(Function::kLessEqual, {a, b}, DType::kBool); }
Value equal(Value a, Value b) { return apply(Function::kEqual, {a, b}, DType::kBool); }

Value where(Value condition, Value if_true, Value if_false) {
  return apply(Function::kWhere, {condition, if_true, if_false});
}

std::optional<Function> elementwise_function(const Op& op) {
  const auto* elementwise = dynamic_cast<const Elementwise*>(&op);
  return elementwise != nullptr ? std::optional(elementwise->function()) : std::nullopt;
}

}  // namespace nntrainer
