#include "graph/differentiate.h"

#include <algorithm>

#include "graph/op.h"

namespace nntrainer {
namespace {

/// Marks the float values that depend on one of `leaves`.
ValueTable<bool> find_varying(const Graph& graph, std::span<const Node* const> nodes,
                              std::span<const Value> leaves) {
  ValueTable<bool> varies(graph);
  for (const Value leaf : leaves) varies[leaf] = true;
  for (const Node* node : nodes) {
    if (std::none_of(node->inputs.begin(), node->inputs.end(), [&](Value x) { return varies[x]; }))
      continue;
    for (const Value y : node->outputs()) varies[y] = is_float(y.dtype());
  }
  return varies;
}

bool any_present(const Values& values) {
  return std::any_of(values.begin(), values.end(), [](Value v) { return static_cast<bool>(v); });
}

}  // namespace

Values differentiate(Value root, Value seed, std::span<const Value> leaves,
                     Value (*add)(Value, Value)) {
  Graph& graph = root.graph();
  const Origin callers_origin = graph.origin();
  const std::vector<const Node*> nodes = reachable_nodes({&root, 1});
  ValueTable<bool> varies = find_varying(graph, nodes, leaves);
  ValueTable<Value> gradients(graph);
  if (varies[root]) gradients[root] = seed;

  for (size_t position = nodes.size(); position-- > 0;) {
    const Node& node = *nodes[position];
    Backward backward{node, {}, {}};
    for (const Value y : node.outputs()) backward.output_gradients.push_back(gradients[y]);
    for (const Value x : node.inputs) backward.wanted.push_back(varies[x]);
    if (node.inputs.empty() || !any_present(backward.output_gradients)) continue;

    graph.set_origin({node.origin.layer, Phase::kBackward});
    Values parts;
    try {
      parts = node.op->gradient(backward);
    } catch (const Error& error) {
      throw error.at(place_of(node.origin));
    }
    parts.resize(node.inputs.size());
    for (size_t k = 0; k < parts.size(); ++k) {
      if (!parts[k] || !backward.wanted[k]) continue;
      ensure(parts[k].type() == node.inputs[k].type(), "a gradient has the type of its value");
      Value& sum = gradients[node.inputs[k]];
      sum = sum ? add(sum, parts[k]) : parts[k];
    }
  }
  graph.set_origin(callers_origin);

  Values result;
  for (const Value leaf : leaves) result.push_back(gradients[leaf]);
  return result;
}

}  // namespace nntrainer
