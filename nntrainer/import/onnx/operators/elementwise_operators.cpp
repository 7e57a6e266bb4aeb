#include <algorithm>
#include <cmath>
#include <limits>

#include "import/onnx/operators/operators.h"
#include "layers/activation.h"
#include "ops/elementwise.h"
#include "ops/elementwise/rounding.h"
#include "ops/integer.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace nntrainer::onnx {
namespace {

constexpr float kLargestFloat = std::numeric_limits<float>::max();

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
    const TensorSource* stored = site.operand(k).stored;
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

Results round_operator(Site& site) {
  const Value x = site.in();
  // From twice the limit of `nearest_whole` on, float32 has whole numbers only.
  const Value size = abs(x);
  const Value whole = where(less(size, scalar_like(x, 2 * kRoundingLimit)),
                            (size + 2 * kRoundingLimit) - 2 * kRoundingLimit, size);
  return stop_gradient(where(is_below_zero(x), -whole, whole));
}

Results sign(Site& site) {
  const Value x = site.in();
  const Value unit =
      where(is_below_zero(x), scalar_like(x, 0) - scalar_like(x, 1), stop_gradient(x));
  return where(less(zero(x), x), scalar_like(x, 1), unit);
}

Results is_infinite(Site& site) {
  const Value x = site.in();
  const auto is = [&](std::string_view attribute, double infinity) {
    return equal(x, scalar_like(x, site.integer(attribute, 1) != 0 ? infinity : NAN));
  };
  return logical_or(is("detect_positive", INFINITY), is("detect_negative", -INFINITY));
}

Results power(Site& site) {
  const Value x = site.in(0);
  const Value exponent = site.in(1);
  if (scalar_of(exponent) == 2 && exponent.rank() <= x.rank()) return x * x;
  if (!is_float(x.dtype())) {
    const Value base = cast(x, DType::kI64);
    return cast(is_float(exponent.dtype()) ? integer_power(base, exponent)
                                           : pow(base, cast(exponent, DType::kI64)),
                x.dtype());
  }
  return pow(x, exact_float(exponent, "the exponent of Pow"));
}

Results clip(Site& site) {
  Value x = site.in();
  const auto bound = [&](int k, std::string_view attribute, float none) -> std::optional<double> {
    return site.has(k) ? scalar_of(site.in(k)) : site.real(attribute, none);
  };
  const std::optional<double> low = bound(1, "min", -kLargestFloat);
  const std::optional<double> high = bound(2, "max", kLargestFloat);
  if (x.dtype() == DType::kF32 && low && high && *low <= *high) return clamp(x, *low, *high);
  if (site.has(1) || site.has("min"))
    x = maximum(x, site.has(1) ? site.in(1) : scalar_like(x, *low));
  if (site.has(2) || site.has("max"))
    x = minimum(x, site.has(2) ? site.in(2) : scalar_like(x, *high));
  return x;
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

/// Whether no node computes with the result, so that its type matters for its rounding alone.
bool is_only_cast_back(const Site& site) {
  const std::vector<FileNode>& nodes = site.excerpt().nodes;
  return std::all_of(nodes.begin(), nodes.end(), [&](const FileNode& node) {
    return node.type == "Cast" ||
           std::count(node.inputs.begin(), node.inputs.end(), site.node().outputs[0]) == 0;
  });
}

/// The gradient passes as if nothing were rounded, since 16 bits would lose a small one.
Value rounded(Value x, DType narrow) {
  const Value y = cast(cast(x, narrow), DType::kF32);
  return x + stop_gradient(where(equal(x, y), zero(x), y - x));
}

Results cast_operator(Site& site) {
  const auto to = type_numbered(site.integer("to", 0));
  const DType dtype = computed_type(to);
  const Value x = to == StoredType::kF32 ? site.codes(0) : site.in();
  if (to == StoredType::kF64)
    return exact_float(x, cat("the Cast to double ", full_name(site.node())));
  if ((to == StoredType::kF16 || to == StoredType::kBF16) && is_only_cast_back(site))
    return rounded(cast(x, dtype), to == StoredType::kF16 ? DType::kF16 : DType::kBF16);
  // Other engines wrap a float that a narrow integer cannot hold, where our cast saturates.
  const bool wraps = is_float(x.dtype()) && is_integer(dtype) && size_of(dtype) <= 2;
  return cast(wraps ? cast(x, DType::kI32) : x, dtype);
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

}  // namespace

Operators elementwise_operators() {
  return {
      {"Identity", [](Site& s) -> Results { return s.in(); }},
      {"Dropout", dropout_operator, "ratio seed"},
      {"Cast", cast_operator, "to saturate round_mode"},
      {"CastLike", [](Site& s) -> Results { return cast(s.in(), s.dtype(1)); },
       "saturate round_mode"},
      {"Add", add_operands},
      {"Sum", variadic<add>},
      {"Mean", [](Site& s) -> Results { return variadic<add>(s).operands[0].value / s.size(); }},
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
      {"Round", round_operator},
      {"Sign", sign},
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
      {"IsInf", is_infinite, "detect_negative detect_positive"},
      {"Not", unary<logical_not>},
      {"And", variadic<logical_and>},
      {"Or", variadic<logical_or>},
      {"Xor", [](Site& s) -> Results { return logical_not(equal(s.in(), s.in(1))); }},
      {"Where", [](Site& s) -> Results { return where(s.in(), s.in(1), s.in(2)); }},

      {"Relu", unary<relu>},
      {"Sigmoid", unary<sigmoid>},
      {"Tanh", unary<tanh>},
      {"Softplus", unary<softplus>},
      {"Softsign", [](Site& s) -> Results { return s.in() / (1 + abs(s.in())); }},
      {"ThresholdedRelu",
       [](Site& s) -> Results {
         return where(less(scalar_like(s.in(), s.real("alpha", 1)), s.in()), s.in(), zero(s.in()));
       },
       "alpha"},
      {"Celu",
       [](Site& s) -> Results { return s.real("alpha", 1) * elu(s.in() / s.real("alpha", 1), 1); },
       "alpha"},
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
  };
}

}  // namespace nntrainer::onnx
