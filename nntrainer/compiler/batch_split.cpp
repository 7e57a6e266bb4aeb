#include "compiler/batch_split.h"

#include <algorithm>

#include "graph/leaf.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

using kernels::Function;

/// How a value depends on the batch.
enum class Reach {
  kFixed,      // not at all
  kPerSample,  // each element on one sample
  kCount,      // it is in proportion to the number of samples
  kTotal,      // a sum over the samples
  kMean,       // a total over a count
  kMixed,      // in any other way
};

bool has_batch(const Dim& dim) { return dim.depends_on(kBatchSymbol); }

int batch_axes(const Type& type) {
  return static_cast<int>(std::count_if(type.dims.begin(), type.dims.end(), has_batch));
}

/// For a node that has no batch axis on either side: only linear maps keep a mean a mean.
Reach reach_of_scalar_maths(const Node& node, const std::vector<Reach>& inputs) {
  const std::optional<Function> function = elementwise_function(*node.op);
  const Reach a = inputs.front();
  const Reach b = inputs.back();
  const Value y = node.output();
  if (function == Function::kNegate || is_reshape(y) || transpose_order(y) || is_sum(y)) return a;
  if (function == Function::kMultiply && (a == Reach::kFixed || b == Reach::kFixed))
    return std::max(a, b);
  if (function == Function::kDivide && b == Reach::kFixed) return a;
  if (function == Function::kDivide && a == Reach::kTotal && b == Reach::kCount)
    return Reach::kMean;
  if (function == Function::kAdd || function == Function::kSubtract) {
    if (a == b) return a;
    if (std::min(a, b) == Reach::kFixed && std::max(a, b) == Reach::kMean) return Reach::kMean;
  }
  return Reach::kMixed;
}

Reach reach_of(const Node& node, const std::vector<Reach>& inputs) {
  const auto all_outputs = [&](int axes) {
    return std::all_of(node.types.begin(), node.types.end(),
                       [&](const Type& y) { return batch_axes(y) == axes; });
  };
  if (const std::optional<Dim> dim = dim_of(node.output()))
    return has_batch(*dim) ? Reach::kCount : Reach::kFixed;
  const Reach widest =
      inputs.empty() ? Reach::kFixed : *std::max_element(inputs.begin(), inputs.end());
  if (widest > Reach::kPerSample) {
    const bool scalar =
        all_outputs(0) && std::count(inputs.begin(), inputs.end(), Reach::kPerSample) == 0;
    return scalar ? reach_of_scalar_maths(node, inputs) : Reach::kMixed;
  }
  if (all_outputs(0)) {
    if (widest == Reach::kFixed) return Reach::kFixed;
    return is_sum(node.output()) ? Reach::kTotal : Reach::kMixed;
  }
  // Kernels that work along an axis take the last one, so samples must not lie there.
  const Type& y = node.types.front();
  const bool across = node.op->mixes_samples() || (y.rank() > 1 && has_batch(y.dims.back()));
  return all_outputs(1) && !across ? Reach::kPerSample : Reach::kMixed;
}

ValueTable<Reach> find_reach(const Graph& graph, std::span<const Node* const> nodes) {
  ValueTable<Reach> reach(graph);
  for (const Node* node : nodes) {
    std::vector<Reach> inputs;
    for (const Value x : node->inputs) inputs.push_back(reach[x]);
    const Reach found = reach_of(*node, inputs);
    for (const Value y : node->outputs()) reach[y] = found;
  }
  return reach;
}

/// Marks the values in which each sample has a run of rows, in order, such as batch*steps:width.
ValueTable<bool> find_sample_major(const Graph& graph, std::span<const Node* const> nodes) {
  ValueTable<bool> major(graph);
  for (const Node* node : nodes) {
    for (const Value y : node->outputs()) {
      if (batch_axes(y.type()) != 1 || !has_batch(y.dim(0))) continue;
      const auto keeps_order = [&](Value x) {
        return batch_axes(x.type()) == 0 || (major[x] && (x.dim(0) == y.dim(0) || is_reshape(y)));
      };
      major[y] = has_sample_rows(y.type()) ||
                 std::all_of(node->inputs.begin(), node->inputs.end(), keeps_order);
    }
  }
  return major;
}

Values results_of(const Program& program) {
  Values results = program.outputs;
  for (const Update& update : program.updates) results.push_back(update.value);
  if (program.guard) results.push_back(program.guard);
  return results;
}

/// Walks back from the program's results and stops at the values for which `stops` holds.
/// Returns those, once each.
template <typename Stops>
Values frontier(const Program& program, std::span<const Node* const> nodes, const Stops& stops) {
  ValueTable<bool> needed(*nodes.front()->graph);
  for (const Value y : results_of(program)) needed[y] = true;
  Values found;
  for (size_t position = nodes.size(); position-- > 0;) {
    bool runs = false;
    for (const Value y : nodes[position]->outputs()) {
      if (needed[y] && stops(y)) found.push_back(y);
      runs = runs || (needed[y] && !stops(y));
    }
    for (const Value x : nodes[position]->inputs) needed[x] = needed[x] || runs;
  }
  return found;
}

BatchSplit cut_at(const Program& program, BatchSplit::Join join, const Values& joined) {
  BatchSplit split{join, {program.inputs, {}}, program, joined};
  split.last.inputs.insert(split.last.inputs.end(), joined.begin(), joined.end());
  return split;
}

}  // namespace

std::string sum_state_name(size_t index) { return cat("sum over the batch ", index); }

bool has_sample_rows(const Type& type) {
  return batch_axes(type) == 1 && type.dims.front() == Dim::symbol(kBatchSymbol);
}

BatchSplit split_fixed_prefix(const Program& program) {
  const Graph& graph = program.outputs.front().graph();
  const std::vector<const Node*> nodes = reachable_nodes(results_of(program));
  ValueTable<Reach> reach = find_reach(graph, nodes);
  ValueTable<bool> major = find_sample_major(graph, nodes);
  ValueTable<bool> changes(graph);
  for (const Update& update : program.updates) changes[update.state] = true;
  for (const Node* node : nodes) {
    if (node->inputs.empty()) continue;
    const bool changing =
        node->origin.phase != Phase::kForward ||
        std::any_of(node->inputs.begin(), node->inputs.end(), [&](Value x) { return changes[x]; });
    for (const Value y : node->outputs()) changes[y] = changing;
  }
  const Values joined = frontier(program, nodes, [&](Value y) {
    return reach[y] == Reach::kPerSample && !changes[y] && major[y] && y.made_by<Leaf>() == nullptr;
  });
  BatchSplit split = cut_at(program, BatchSplit::Join::kConcatenate, joined);
  split.first.outputs = joined;
  return split;
}

std::optional<BatchSplit> split_frozen_prefix(const Program& program) {
  const auto is_weight = [](const Node* node) {
    const auto* leaf = node->output().made_by<Leaf>();
    return leaf != nullptr && leaf->home() == Home::kState;
  };
  BatchSplit split = split_fixed_prefix(program);
  if (std::ranges::none_of(reachable_nodes(split.joined), is_weight)) return std::nullopt;
  return split;
}

std::optional<BatchSplit> split_gradients(const Program& program) {
  if (program.batch_means.empty()) return std::nullopt;
  Graph& graph = program.batch_means.front().graph();
  const std::vector<const Node*> nodes = reachable_nodes(results_of(program));
  ValueTable<Reach> reach = find_reach(graph, nodes);
  if (reach[program.batch_means.front()] != Reach::kMean) return std::nullopt;
  ValueTable<bool> is_mean(graph);
  for (const Value mean : program.batch_means) is_mean[mean] = reach[mean] != Reach::kFixed;
  const Values joined = frontier(
      program, nodes, [&](Value y) { return is_mean[y] || reach[y] == Reach::kPerSample; });
  // Something else, such as a statistic, needs the samples themselves.
  if (!std::all_of(joined.begin(), joined.end(), [&](Value y) { return is_mean[y]; }))
    return std::nullopt;

  BatchSplit split = cut_at(program, BatchSplit::Join::kAverage, joined);
  const Value share = input(graph, "the part's share of the batch", {DType::kF32, {}});
  split.first.inputs.push_back(share);
  for (size_t k = 0; k < joined.size(); ++k) {
    graph.set_origin({joined[k].node().origin.layer, Phase::kUpdate});
    const Value total = state(graph, sum_state_name(k), joined[k].type());
    split.first.updates.push_back({total, total + share * joined[k]});
  }
  graph.set_origin({});
  return split;
}

}  // namespace nntrainer
