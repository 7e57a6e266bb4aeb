#include "layers/steps.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "graph/op.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/guard.h"
#include "ops/layer_norm.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace nntrainer {
namespace {

bool moves_or_maps(Value y) {
  return is_elementwise(*y.node().op) || is_reshape(y) || transpose_order(y) || is_broadcast(y) ||
         is_stop_gradient(y);
}

/// Each of these works on rows or along one axis, which shows in the extents.
bool works_along_one_axis(Value y) {
  return matmul_call(y) || is_softmax(y) || is_log_softmax(y) || norm_epsilon(y) || is_sum(y) ||
         slice_call(y) || is_concat(y);
}

}  // namespace

Value Steps::take(Value input) {
  const Value is_number = equal(input, input);
  const Value first = slice(input, 3, 0, 1);
  symbols_.push_back(to_string(input.dim(2)));
  lengths_.emplace_back(input.dim(2), sum(cast(equal(first, first), DType::kF32), {2}));
  return where(is_number, input, scalar_like(input, 0));
}

bool Steps::has_steps(const Dim& extent) const {
  return std::ranges::any_of(symbols_,
                             [&](const std::string& symbol) { return extent.depends_on(symbol); });
}

bool Steps::pads(Value x) const { return !symbols_.empty() && has_steps(product(x.dims())); }

Value Steps::lengths(const Dim& extent) const {
  for (const auto& [known, lengths] : lengths_) {
    if (known == extent) return lengths;
  }
  return {};
}

Value Steps::elements(Value x) const {
  if (!pads(x)) return {};
  Value count = scalar_like(x, 1);
  for (int axis = 1; axis < x.rank(); ++axis) {
    const Value real = lengths(x.dim(axis));
    count = count * (real ? real : dim_value(x.graph(), x.dim(axis)));
  }
  return count;
}

Value Steps::is_real(const Dim& extent, int axis) const {
  const Value real = lengths(extent);
  if (!real) return {};
  Dims along(4, 1);
  along[axis] = extent;
  return less(reshape(cast(iota(real.graph(), extent), DType::kF32), along), real);
}

Value Steps::fill(Value x, double filler) const {
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!has_steps(x.dim(axis))) continue;
    if (x.rank() != 4 || !lengths(x.dim(axis)))
      throw invalid("under distribute, this layer cannot tell recordings from their padding");
    x = where(is_real(x.dim(axis), axis), x, scalar_like(x, filler));
  }
  return x;
}

Value Steps::key_mask(Value keys) const {
  const Value real = is_real(keys.dim(2), 3);
  return real ? where(real, scalar_like(keys, 0), scalar_like(keys, -HUGE_VAL)) : real;
}

void Steps::slide(Value x, Value y, int axis, const WindowAxis& window) {
  const Value before = lengths(x.dim(axis));
  if (!before || lengths(y.dim(axis))) return;
  const auto least = static_cast<double>(window.reach() - window.before - window.after);
  const Value after = floor((before - least) / static_cast<double>(window.stride)) + 1;
  lengths_.emplace_back(
      y.dim(axis), guarded(after, less(scalar_like(after, 0), after),
                           "a recording is too short for this layer's window; remove it, or use "
                           "a smaller window or more padding"));
}

void Steps::require_apart(std::span<const Value> outputs, int first) const {
  if (symbols_.empty()) return;
  const auto is_padded = [&](Value x) { return pads(x); };
  const auto ends_in_steps = [&](Value x) { return x.rank() > 0 && has_steps(x.dim(-1)); };
  bool apart = true;
  for (const Node* node : reachable_nodes(outputs)) {
    const Value y = node->output();
    if (node->id < first || std::ranges::none_of(node->inputs, is_padded) || moves_or_maps(y))
      continue;
    apart &= works_along_one_axis(y) && pads(y) && !ends_in_steps(y) &&
             std::ranges::none_of(node->inputs, ends_in_steps);
  }
  for (const Value y : outputs) {
    for (const Dim& extent : y.dims()) apart &= !has_steps(extent) || lengths(extent);
  }
  if (apart) return;
  throw invalid(
      "this layer would mix recordings of any length with their padding; put a recurrent layer, "
      "global pooling or reduce_mean before it, or cut the recordings with window");
}

}  // namespace nntrainer
