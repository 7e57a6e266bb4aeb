#include "import/graph/each_sample.h"

#include <algorithm>

#include "graph/op.h"
#include "import/graph/image_calls.h"
#include "ops/convolution.h"
#include "ops/elementwise.h"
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

namespace nntrainer {
namespace {

Dims with_batch(const Dims& dims) { return joined({Dim::symbol(kBatchSymbol)}, dims); }

/// The convolution or pooling that gave `y`, on other images of the same size.
Value on_images(Value y, Value x) {
  if (const auto call = convolution_call(y))
    return convolution(x, call->weight, call->bias, call->window, call->groups);
  if (const auto call = transposed_convolution_call(y))
    return transposed_convolution(x, call->weight, call->bias, call->window, call->groups,
                                  extra_cells(y, *call));
  const PoolingCall call = *pooling_call(y);
  if (call.method == PoolingCall::Method::kGlobalMax) return global_max_pool(x);
  if (call.method == PoolingCall::Method::kMax) return max_pool(x, call.window);
  if (!counts_padding(call)) return average_pool(x, call.window);
  return average_pool(x, call.counted,
                      {.ceil_mode = call.counted != call.window, .count_padding = true});
}

/// One node, of whose operands some have a twin with the batch as one more axis in front.
class Widening {
 public:
  Widening(const Node& node, ValueTable<Value>& twins)
      : node_(node), twins_(twins), y_(node.output()) {}

  /// Empty if there is no rule for the op.
  Values results() {
    if (is_elementwise(*node_.op) || is_integer_power(y_)) return again(aligned_operands());
    if (const Value y = moved()) return {y};
    if (const Value y = reduced()) return {y};
    if (const auto call = matmul_call(y_)) return {multiplied(*call)};
    if (const auto lookup = gather_settings(*node_.op)) return gathered(*lookup);
    if (is_guarded(y_)) return again({whole(0), twin(1) ? twin(1) : node_.inputs[1]});

    if (std::any_of(node_.inputs.begin() + 1, node_.inputs.end(),
                    [&](Value x) { return static_cast<bool>(twins_[x]); }))
      return {};
    if (is_softmax(y_) || is_log_softmax(y_) || norm_epsilon(y_) || is_stop_gradient(y_) ||
        node_.op->as<Normalize>() != nullptr)
      return again_on(twin(0));
    if (convolution_call(y_) || transposed_convolution_call(y_) || pooling_call(y_)) {
      Dims images = node_.inputs[0].dims();
      images[0] = images[0] * Dim::symbol(kBatchSymbol);
      return {reshape(on_images(y_, reshape(twin(0), images)), with_batch(y_.dims()))};
    }
    if (!recurrent_settings(y_)) return {};
    Values states = again_on(move_axis(twin(0), 0, 1));
    for (Value& y : states) y = move_axis(y, 1, 0);
    return states;
  }

 private:
  Value twin(int k) { return twins_[node_.inputs[k]]; }

  /// The twin, or else the operand once for each sample.
  Value whole(int k) {
    return twin(k) ? twin(k) : broadcast_to(node_.inputs[k], with_batch(node_.inputs[k].dims()));
  }

  /// The twin or the operand, so that it broadcasts against the result's twin.
  Value aligned(int k) {
    const Value x = node_.inputs[k];
    return twin(k) ? reshape(twin(k), with_batch(joined(Dims(y_.rank() - x.rank(), 1), x.dims())))
                   : x;
  }

  Values aligned_operands() {
    Values all;
    while (all.size() < node_.inputs.size()) all.push_back(aligned(static_cast<int>(all.size())));
    return all;
  }

  Values again(Values operands) const {
    return node_.graph->add(node_.op, std::move(operands)).outputs();
  }

  Values again_on(Value first) const {
    Values operands = node_.inputs;
    operands[0] = first;
    return again(operands);
  }

  /// Those on which the first operand and the result differ, as the twins count them.
  Axes changed_axes() const {
    Axes axes;
    for (int axis = 0; axis < y_.rank(); ++axis) {
      if (node_.inputs[0].dim(axis) != y_.dim(axis)) axes.push_back(axis + 1);
    }
    return axes;
  }

  Value moved() {
    if (is_reshape(y_)) return reshape(twin(0), with_batch(y_.dims()));
    if (is_broadcast(y_)) return broadcast_to(aligned(0), with_batch(y_.dims()));
    if (const auto part = slice_call(y_))
      return slice(twin(0), part->axis + 1, part->first, y_.dim(part->axis));
    if (const std::optional<Axes> order = transpose_order(y_)) {
      Axes later = {0};
      for (const int64_t axis : *order) later.push_back(axis + 1);
      return transpose(twin(0), later);
    }
    if (!is_concat(y_)) return {};
    Values parts;
    while (parts.size() < node_.inputs.size())
      parts.push_back(whole(static_cast<int>(parts.size())));
    return parts.size() == 1 ? parts[0] : concat(parts, static_cast<int>(changed_axes()[0]));
  }

  Value reduced() {
    if (is_sum(y_)) return sum(twin(0), changed_axes());
    if (const auto kind = accumulation_of(y_)) return accumulate(twin(0), changed_axes(), *kind);
    const auto call = running_sum_call(y_);
    return call ? running_sum(twin(0), call->axis + 1, call->kind) : Value();
  }

  Value multiplied(const MatmulCall& call) {
    const Values x = aligned_operands();
    if (y_.rank() == 2 && !call.transpose_a && !twin(1) && !(call.bias && twin(2)))
      return linear(x[0], call.b, call.bias, call.transpose_b);
    const Value y = matmul(x[0], x[1], call.transpose_a, call.transpose_b);
    return call.bias ? y + x[2] : y;
  }

  Values gathered(const GatherSettings& lookup) {
    if (lookup.per_element)
      return {gather_elements(whole(0), whole(1), lookup.axis + 1, lookup.wrap)};
    if (!twin(1)) return {gather(twin(0), node_.inputs[1], lookup.axis + 1, lookup.wrap)};
    if (twin(0)) return {};
    return {move_axis(gather(node_.inputs[0], twin(1), lookup.axis, lookup.wrap), lookup.axis, 0)};
  }

  const Node& node_;
  ValueTable<Value>& twins_;
  Value y_;
};

}  // namespace

Values for_each_sample(const Values& roots, const std::vector<std::pair<Value, Value>>& inputs) {
  Graph& graph = roots.front().graph();
  ValueTable<Value> twins(graph);
  for (const auto& [sample, batch] : inputs)
    twins[sample] = reshape(batch, with_batch(sample.dims()));
  const Origin origin = graph.origin();
  for (const Node* node : reachable_nodes(roots)) {
    if (std::ranges::none_of(node->inputs, [&](Value x) { return static_cast<bool>(twins[x]); }))
      continue;
    graph.set_origin(node->origin);
    const Values results = Widening(*node, twins).results();
    if (results.empty())
      throw Error(Code::kNotSupported, node->op->name(), " cannot be done for each sample apart");
    for (size_t k = 0; k < results.size(); ++k)
      twins[node->output(static_cast<int>(k))] = results[k];
  }
  graph.set_origin(origin);
  Values results;
  for (const Value root : roots) {
    Dims dims = root.dims();
    if (!dims.empty() && dims[0] == 1) dims.erase(dims.begin());
    results.push_back(twins[root] ? reshape(twins[root], with_batch(dims)) : root);
  }
  return results;
}

}  // namespace nntrainer
