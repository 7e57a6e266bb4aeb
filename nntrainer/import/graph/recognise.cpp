#include "import/graph/recognise.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "graph/leaf.h"
#include "graph/rewrite.h"
#include "import/graph/offset_codes.h"
#include "ops/attention.h"
#include "ops/elementwise.h"
#include "ops/layer_norm.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace nntrainer {
namespace {

using kernels::Function;

// Each matcher gives an absent value if its pattern is not there.

bool is(Value y, Function function) { return y && applies(y, function); }
Value operand(Value y, int index = 0) { return y.node().inputs[index]; }

/// Exporters round their constants to float32, at times from few digits.
bool is_about(double a, double b) { return std::abs(a - b) <= 1e-6 * std::abs(b); }

/// The first of `match(a, b)` and `match(b, a)` that is present, if `y` is `function(a, b)`.
template <typename Match>
Value either_way(Value y, Function function, const Match& match) {
  if (!is(y, function)) return {};
  const Value found = match(operand(y, 0), operand(y, 1));
  return found ? found : match(operand(y, 1), operand(y, 0));
}

struct Scaled {
  Value x;
  double factor = 1;
};

/// `y` without the constant factors that were applied last.
Scaled unscaled(Value y) {
  Scaled result{y};
  for (;;) {
    const bool divides = is(result.x, Function::kDivide);
    if (!divides && !is(result.x, Function::kMultiply)) return result;
    const int side = !divides && scalar_of(operand(result.x, 0)) ? 0 : 1;
    const std::optional<double> number = scalar_of(operand(result.x, side));
    const Value rest = operand(result.x, 1 - side);
    if (!number || rest.type() != y.type() || y.dtype() != DType::kF32) return result;
    result = {rest, divides ? result.factor / *number : result.factor * *number};
  }
}

Value without_reshapes(Value y) {
  while (is_reshape(y)) y = operand(y);
  return y;
}

/// The product of rows and one matrix that `y` is, with any leading axes.
std::optional<MatmulCall> row_product(Value y) {
  const Value product = without_reshapes(y);
  const std::optional<MatmulCall> call = matmul_call(product);
  if (!call || call->transpose_a || product.rank() != 2 || y.rank() == 0 ||
      y.dim(-1) != product.dim(-1))
    return std::nullopt;
  return call;
}

Value match_bias(Value y) {
  return either_way(y, Function::kAdd, [&](Value product, Value bias) {
    const std::optional<MatmulCall> call = row_product(product);
    if (!call || call->bias || bias.dims() != Dims{product.dim(-1)}) return Value();
    return reshape(linear(call->a, call->b, bias, call->transpose_b), y.dims());
  });
}

/// x * (1 + erf(x / sqrt(2))) / 2, with the halving anywhere.
Value match_gelu(Value y) {
  const Scaled whole = unscaled(y);
  return either_way(whole.x, Function::kMultiply, [&](Value a, Value b) {
    const Scaled plain = unscaled(a);
    const Scaled gate = unscaled(b);
    return either_way(gate.x, Function::kAdd, [&](Value error_function, Value one) {
      if (!is(error_function, Function::kErf) || scalar_of(one) != 1) return Value();
      const Scaled argument = unscaled(operand(error_function));
      const bool matches = argument.x == plain.x && plain.x.type() == y.type() &&
                           is_about(argument.factor, 1 / std::numbers::sqrt2) &&
                           is_about(whole.factor * plain.factor * gate.factor, 0.5);
      return matches ? gelu(plain.x) : Value();
    });
  });
}

/// What `y` is the mean of, along one axis.
Value averaged(Value y) {
  const Scaled total = unscaled(y);
  if (!is_sum(total.x)) return {};
  const Dim count = product(operand(total.x).dims()) / product(y.dims());
  const bool is_mean =
      count.is_constant() && is_about(total.factor * static_cast<double>(count.value()), 1);
  return is_mean ? operand(total.x) : Value();
}

/// `scale` and `shift` may be absent.
Value match_normalized(Value y, Value scale, Value shift) {
  if (!is(y, Function::kDivide) || !is(operand(y), Function::kSubtract) ||
      !is(operand(y, 1), Function::kSqrt)) {
    return {};
  }
  const Value centered = operand(y);
  const Value x = operand(centered);
  const Value mean = operand(centered, 1);
  if (averaged(mean) != x || x.type() != y.type()) return {};
  const int axis =
      static_cast<int>(std::mismatch(x.dims().begin(), x.dims().end(), mean.dims().begin()).first -
                       x.dims().begin());
  if (axis == x.rank() || product(mean.dims()) * x.dim(axis) != product(x.dims())) return {};
  for (Value* row : {&scale, &shift}) {
    if (!*row) continue;
    if (row->rank() > x.rank() || with_rank(*row, x.rank()).dim(axis) != x.dim(axis) ||
        product(row->dims()) != x.dim(axis)) {
      return {};
    }
    *row = reshape(*row, {x.dim(axis)});
  }
  return either_way(operand(operand(y, 1)), Function::kAdd, [&](Value variance, Value epsilon) {
    if (!scalar_of(epsilon) || variance.dims() != mean.dims() ||
        averaged(variance) != centered * centered)
      return Value();
    return move_axis(layer_norm(move_axis(x, axis, -1), scale, shift, *scalar_of(epsilon)), -1,
                     axis);
  });
}

Value match_layer_norm(Value y) {
  return either_way(y, Function::kAdd, [](Value scaled, Value shift) {
    return either_way(scaled, Function::kMultiply, [&](Value normalized, Value scale) {
      return match_normalized(normalized, scale, shift);
    });
  });
}

Value match_bare_layer_norm(Value y) { return match_normalized(y, {}, {}); }

/// Like `unscaled`, but also looks behind a transpose, where an elementwise op may have moved.
Scaled unscaled_operand(Value y) {
  const std::optional<Axes> order = transpose_order(y);
  const Scaled inner = unscaled(order ? operand(y) : y);
  return {order ? transpose(inner.x, *order) : inner.x, inner.factor};
}

/// With its last two axes swapped. One exporter merges the leading axes around its own swap.
Value swapped(Value y) {
  Dims dims = y.dims();
  std::swap(dims[dims.size() - 2], dims.back());
  const Value inner = without_reshapes(y);
  const bool same_matrices =
      inner.rank() >= 2 && inner.dim(-1) == y.dim(-1) && inner.dim(-2) == y.dim(-2);
  return reshape(move_axis(same_matrices ? inner : y, -1, -2), dims);
}

Value match_scores(Value scores, Value mask, Value v) {
  const Scaled product = unscaled(scores);
  const std::optional<MatmulCall> call = matmul_call(product.x);
  if (!call || call->transpose_a || call->bias || scores.rank() < 3) return {};
  if (scores.dim(-1) != v.dim(-2) || scores.rank() != v.rank() ||
      !std::equal(v.dims().begin(), v.dims().end() - 2, scores.dims().begin())) {
    return {};
  }
  if (mask && broadcast_dims("attention", mask.dims(), scores.dims()) != scores.dims()) return {};
  const Scaled q = unscaled_operand(call->a);
  Scaled k = unscaled_operand(call->b);
  if (!call->transpose_b) k.x = swapped(k.x);
  const double scale = product.factor * q.factor * k.factor;
  if (!(scale > 0) || !q.x.dim(-1).is_constant() || !v.dim(-1).is_constant()) return {};
  // Heads that were cut from one matrix are read in place. Else each head counts as a sample.
  if (q.x.rank() == 4 && k.x.rank() == 4 && q.x.dim(1).is_constant() && k.x.dim(1) == q.x.dim(1) &&
      (mask || transpose_order(q.x)))
    return attention_by_head(q.x, k.x, v, mask, scale);
  if (mask) {
    Dims dims = with_rank(mask, scores.rank()).dims();
    dims.insert(dims.end() - 2, 1);
    mask = reshape(mask, dims);
  }
  return attention(q.x, k.x, v, {1, scale}, mask);
}

/// Exporters put zeros where a whole row was masked and the softmax is NaN, as `attention` does.
Value without_guard(Value y) {
  if (!is(y, Function::kWhere) || scalar_of(operand(y, 1)) != 0) return y;
  const Value x = operand(y, 2);
  return x.type() == y.type() && operand(y) == logical_not(equal(x, x)) ? x : y;
}

Value match_weights(Value weights, Value v) {
  // So low that adding it to a score gives the number itself.
  constexpr double kHighestFill = -1e30;
  if (!is_softmax(weights)) return {};
  const Value scores = operand(weights);
  if (is(scores, Function::kWhere) && scalar_of(operand(scores, 1)).value_or(0) <= kHighestFill) {
    const Value mask = where(operand(scores), operand(scores, 1), scalar_like(v, 0));
    return match_scores(operand(scores, 2), mask, v);
  }
  const Value masked = either_way(scores, Function::kAdd, [&](Value product, Value mask) {
    return match_scores(product, mask, v);
  });
  return masked ? masked : match_scores(scores, {}, v);
}

Value match_attention(Value y) {
  const std::optional<MatmulCall> call = matmul_call(y);
  if (!call || call->transpose_a || call->transpose_b || call->bias) return {};
  if (const Value found = match_weights(without_guard(call->a), call->b)) return found;
  // Our own exports guard with a factor for each row, which can as well be applied to the result.
  return either_way(call->a, Function::kMultiply, [&](Value weights, Value factor) {
    if (weights.type() != call->a.type() || with_rank(factor, 1).dim(-1) != 1) return Value();
    const Value found = match_weights(weights, call->b);
    return found ? found * factor : found;
  });
}

/// A rewrite does not simplify by itself, and the replacements above end in transposes.
Value match_transpose(Value y) {
  const std::optional<Axes> order = transpose_order(y);
  return order ? transpose(operand(y), *order) : Value();
}

Value match_reshape(Value y) { return is_reshape(y) ? reshape(operand(y), y.dims()) : Value(); }

bool is_weight(Value y) { return y.made_by<Leaf>() != nullptr || code_format(y); }

Value match_adapter(Value y) {
  return either_way(y, Function::kAdd, [&](Value base, Value change) {
    const std::optional<MatmulCall> frozen = row_product(base);
    const std::optional<MatmulCall> up = row_product(change);
    if (!frozen || !up || base.dims() != change.dims()) return Value();
    const Scaled narrow = unscaled(without_reshapes(up->a));
    const std::optional<MatmulCall> down = row_product(narrow.x);
    if (!down || down->bias || up->bias || down->transpose_b || up->transpose_b ||
        down->a != frozen->a || down->b.dim(1) != up->b.dim(0) || !is_weight(frozen->b) ||
        !is_weight(down->b) || !is_weight(up->b)) {
      return Value();
    }
    const Value update = matmul(down->b, up->b) * narrow.factor;
    const Value merged = frozen->b + (frozen->transpose_b ? transpose(update, {1, 0}) : update);
    return reshape(linear(frozen->a, merged, frozen->bias, frozen->transpose_b), y.dims());
  });
}

Values replace(const Values& roots, std::initializer_list<Value (*)(Value)> matchers) {
  return rewrite(roots, [&](const Node& node, const HasOneReader& /*has_one_reader*/) -> Values {
    for (const auto match : matchers) {
      if (const Value found = match(node.output())) return {found};
    }
    return {};
  });
}

}  // namespace

Value attention_by_head(Value q, Value k, Value v, Value mask, double scale, bool causal) {
  const auto merged = [](Value x) {
    return reshape(move_axis(x, 1, 2), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
  };
  const Value y = attention(merged(q), merged(k), merged(v),
                            {q.dim(1).value(), scale, causal, k.dim(1).value()}, mask);
  return move_axis(reshape(y, {y.dim(0), y.dim(1), q.dim(1), v.dim(3)}), 2, 1);
}

Values recognise_composites(const Values& roots) {
  if (!roots.front().graph().simplifies()) return roots;
  // A layer norm without scale and shift is the start of one with them, so it has to wait.
  return replace(replace(roots, {match_bias, match_gelu, match_layer_norm, match_attention,
                                 match_transpose, match_reshape}),
                 {match_bare_layer_norm, match_transpose});
}

Values merge_adapters(const Values& roots) { return replace(roots, {match_adapter}); }

}  // namespace nntrainer
