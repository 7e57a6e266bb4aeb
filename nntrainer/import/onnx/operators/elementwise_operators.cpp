#include <limits>
#include <utility>

#include "import/onnx/operators/operators.h"
#include "layers/activation.h"
#include "ops/elementwise.h"
#include "ops/pooling.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace nntrainer::onnx {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <Value (*kFunction)(Value)>
Results unary(Site& site) {
  return kFunction(site.in());
}

template <Value (*kFunction)(Value, Value)>
Results variadic(Site& site) {
  Value y = site.in();
  for (int k = 1; k < site.size(); ++k) y = kFunction(y, site.in(k));
  return y;
}

Value zero(Value x) { return scalar_like(x, 0); }
Value is_below_zero(Value x) { return less(x, zero(x)); }

/// A stored vector that is added to something is a bias.
Results add_operands(Site& site) {
  const auto term = [&](int k) {
    const StoredTensor* stored = site.operand(k).stored;
    const bool is_vector = stored != nullptr && stored->shape.rank() == 1 && stored->shape[0] > 1;
    return is_vector ? site.bias(k) : site.in(k);
  };
  const Value a = term(0);
  return a + term(1);
}

Results modulo(Site& site) {
  const Value a = site.in(0);
  const Value b = site.in(1);
  if (is_float(a.dtype())) throw unsupported("Mod of floats");
  const Value rest = a - a / b * b;
  if (site.integer("fmod", 0) != 0) return rest;
  const Value has_sign_of_b = equal(is_below_zero(rest), is_below_zero(b));
  return where(logical_or(has_sign_of_b, equal(rest, zero(rest))), rest, rest + b);
}

Results power(Site& site) {
  const Value x = site.in(0);
  const Value exponent = site.in(1);
  if (scalar_of(exponent) == 2 && exponent.rank() <= x.rank()) return x * x;
  return pow(x, cast(exponent, x.dtype()));
}

Results clip(Site& site) {
  Value x = site.in();
  const auto bound = [&](int k, std::string_view attribute, float none) -> std::optional<double> {
    return site.has(k) ? scalar_of(site.in(k)) : site.real(attribute, none);
  };
  const std::optional<double> low = bound(1, "min", -kInfinity);
  const std::optional<double> high = bound(2, "max", kInfinity);
  if (x.dtype() == DType::kF32 && low && high && *low <= *high) return clamp(x, *low, *high);
  if (site.has(1)) x = maximum(x, site.in(1));
  return site.has(2) ? minimum(x, site.in(2)) : x;
}

Value hard_sigmoid(Value x, double slope, double offset) { return clamp(x * slope + offset, 0, 1); }

// The exponential sees only the negative part, so that it cannot overflow into the gradient.
Value elu(Value x, double alpha) {
  return where(is_below_zero(x), alpha * (exp(minimum(x, zero(x))) - 1), x);
}

Value leaky(Value x, Value slope) { return where(less(zero(x), x), x, x * slope); }

Results gelu_operator(Site& site) {
  return activate(site.text("approximate", "none") == "tanh" ? "tanh_gelu" : "gelu", site.in());
}

Results cast_operator(Site& site) {
  return cast(site.in(), computed_type(static_cast<Element>(site.integer("to", 0))));
}

Results dropout_operator(Site& site) {
  const std::vector<float> training = site.reals(2);
  if (!training.empty() && training[0] != 0)
    throw invalid("this dropout is in training mode; call model.eval() before exporting");
  return site.in();
}

template <Value (*kFunction)(Value)>
Results along_axis(Site& site) {
  const Value x = site.in();
  const int axis = site.axis(x, site.opset() < 13 ? 1 : -1);
  if (site.opset() >= 13) {
    site.batch().require_within_sample(x.dim(axis));
    return move_axis(kFunction(move_axis(x, axis, -1)), -1, axis);
  }
  // Until operator set 13, all axes from that one on counted as one.
  Dims dims(x.dims().begin(), x.dims().begin() + axis);
  dims.push_back(product({x.dims().begin() + axis, x.dims().end()}));
  site.batch().require_within_sample(dims.back());
  return reshape(kFunction(reshape(x, dims)), x.dims());
}

Value largest(Value x, const Axes& axes) {
  for (const int64_t axis : axes) {
    Dims dims = x.dims();
    const Dim outer = product({dims.begin(), dims.begin() + axis});
    const Dim inner = product({dims.begin() + axis + 1, dims.end()});
    const Dim length = std::exchange(dims[axis], 1);
    x = reshape(global_max_pool(reshape(x, {outer, length, 1, inner})), dims);
  }
  return x;
}

Value smallest(Value x, const Axes& axes) { return -largest(-x, axes); }
Value length(Value x, const Axes& axes) { return sqrt(sum(x * x, axes)); }
Value sum_of_magnitudes(Value x, const Axes& axes) { return sum(abs(x), axes); }

/// Integers, which exporters reduce only to count tokens, go through float32.
template <Value (*kFunction)(Value, const Axes&)>
Results reduce(Site& site) {
  const Value x = site.in();
  const std::vector<int64_t> listed = site.integers(1, "axes");
  if (listed.empty() && site.integer("noop_with_empty_axes", 0) != 0) return x;
  std::vector<bool> reduced(x.rank(), listed.empty());
  for (const int64_t axis : listed) reduced[resolve_axis(axis, x.rank())] = true;
  Axes axes;
  Dims kept;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (reduced[axis]) {
      axes.push_back(axis);
    } else {
      kept.push_back(x.dim(axis));
    }
  }
  const Value y = cast(kFunction(cast(x, DType::kF32), axes), x.dtype());
  return site.integer("keepdims", 1) != 0 ? y : reshape(y, kept);
}

Results normalize_length(Site& site) {
  const Value x = site.in();
  const Axes axes = {site.axis(x, -1)};
  site.batch().require_within_sample(x.dim(site.axis(x, -1)));
  const Value norm = site.integer("p", 2) == 1 ? sum_of_magnitudes(x, axes) : length(x, axes);
  return x / where(equal(norm, zero(norm)), scalar_like(x, 1), norm);
}

}  // namespace

Operators elementwise_operators() {
  constexpr std::string_view kReduction = "axes keepdims noop_with_empty_axes";
  return {
      {"Identity", [](Site& s) -> Results { return s.in(); }},
      {"Dropout", dropout_operator, "ratio seed"},
      {"Cast", cast_operator, "to saturate round_mode"},
      {"CastLike", [](Site& s) -> Results { return cast(s.in(), s.in(1).dtype()); },
       "saturate round_mode"},
      {"Add", add_operands},
      {"Sum", variadic<add>},
      {"Sub", variadic<(operator-)>},
      {"Mul", variadic<(operator*)>},
      {"Div", variadic<(operator/)>},
      {"Mod", modulo, "fmod"},
      {"Pow", power},
      {"Max", variadic<maximum>},
      {"Min", variadic<minimum>},
      {"Neg", unary<(operator-)>},
      {"Abs", unary<abs>},
      {"Floor", unary<floor>},
      {"Ceil", [](Site& s) -> Results { return -floor(-s.in()); }},
      {"Reciprocal", [](Site& s) -> Results { return 1 / s.in(); }},
      {"Sqrt", unary<sqrt>},
      {"Exp", unary<exp>},
      {"Log", unary<log>},
      {"Sin", unary<sin>},
      {"Cos", unary<cos>},
      {"Tan", unary<tan>},
      {"Erf", unary<erf>},
      {"Clip", clip, "min max"},

      {"Equal", variadic<equal>},
      {"Less", variadic<less>},
      {"LessOrEqual", variadic<less_equal>},
      {"Greater", [](Site& s) -> Results { return less(s.in(1), s.in()); }},
      {"GreaterOrEqual", [](Site& s) -> Results { return less_equal(s.in(1), s.in()); }},
      {"IsNaN", [](Site& s) -> Results { return logical_not(equal(s.in(), s.in())); }},
      {"Not", unary<logical_not>},
      {"And", variadic<logical_and>},
      {"Or", variadic<logical_or>},
      {"Xor", [](Site& s) -> Results { return logical_not(equal(s.in(), s.in(1))); }},
      {"Where", [](Site& s) -> Results { return where(s.in(), s.in(1), s.in(2)); }},

      {"Relu", unary<relu>},
      {"Sigmoid", unary<sigmoid>},
      {"Tanh", unary<tanh>},
      {"Softplus", unary<softplus>},
      {"Gelu", gelu_operator, "approximate"},
      {"Mish", [](Site& s) -> Results { return activate("mish", s.in()); }},
      {"Swish", [](Site& s) -> Results { return s.in() * sigmoid(s.in() * s.real("alpha", 1)); },
       "alpha"},
      {"HardSigmoid",
       [](Site& s) -> Results {
         return hard_sigmoid(s.in(), s.real("alpha", 0.2F), s.real("beta", 0.5F));
       },
       "alpha beta"},
      {"HardSwish", [](Site& s) -> Results { return activate("hard_swish", s.in()); }},
      {"LeakyRelu",
       [](Site& s) -> Results {
         return leaky(s.in(), scalar_like(s.in(), s.real("alpha", 0.01F)));
       },
       "alpha"},
      {"PRelu", [](Site& s) -> Results { return leaky(s.in(), s.weight(1, Role::kScale)); }},
      {"Elu", [](Site& s) -> Results { return elu(s.in(), s.real("alpha", 1)); }, "alpha"},
      {"Selu",
       [](Site& s) -> Results {
         return s.real("gamma", 1.05070102F) * elu(s.in(), s.real("alpha", 1.67326319F));
       },
       "alpha gamma"},

      {"Softmax", along_axis<softmax>, "axis"},
      {"LogSoftmax", along_axis<log_softmax>, "axis"},
      {"ReduceSum", reduce<sum>, kReduction},
      {"ReduceMean", reduce<mean>, kReduction},
      {"ReduceMax", reduce<largest>, kReduction},
      {"ReduceMin", reduce<smallest>, kReduction},
      {"ReduceL1", reduce<sum_of_magnitudes>, kReduction},
      {"ReduceL2", reduce<length>, kReduction},
      {"ReduceProd", [](Site& /*s*/) -> Results { throw unsupported("ReduceProd of data"); },
       kReduction},
      {"LpNormalization", normalize_length, "axis p"},
  };
}

}  // namespace nntrainer::onnx
