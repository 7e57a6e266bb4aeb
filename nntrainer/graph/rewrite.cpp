#include "graph/rewrite.h"

#include <map>

#include "base/error.h"

namespace nntrainer {

Values rewrite(std::span<const Value> roots, const Rule& rule) {
  const std::vector<const Node*> nodes = reachable_nodes(roots);
  if (nodes.empty()) return {roots.begin(), roots.end()};
  Graph& graph = *nodes.front()->graph;
  const Origin callers_origin = graph.origin();

  ValueTable<int> old_readers(graph);
  for (const Node* node : nodes) {
    for (const Value x : node->inputs) ++old_readers[x];
  }
  for (const Value root : roots) {
    if (root) old_readers[root] += 2;
  }

  std::map<std::pair<int, int>, int> readers;
  const auto readers_of = [&](Value value) -> int& {
    return readers[{value.node().id, value.index()}];
  };
  const HasOneReader has_one_reader = [&](Value value) { return readers_of(value) == 1; };

  ValueTable<Value> replacement(graph);
  for (const Node* node : nodes) {
    graph.set_origin(node->origin);
    Values inputs;
    for (const Value x : node->inputs) inputs.push_back(replacement[x]);
    const Node& rebuilt = inputs == node->inputs ? *node : graph.add(node->op, inputs);
    Values outputs = rule(rebuilt, has_one_reader);
    if (outputs.empty()) outputs = rebuilt.outputs();
    for (const Value old : node->outputs()) {
      const Value fresh = outputs.at(old.index());
      ensure(fresh.type() == old.type(), "a rewrite keeps types");
      replacement[old] = fresh;
      readers_of(fresh) += old_readers[old];
    }
  }
  graph.set_origin(callers_origin);

  Values result;
  for (const Value root : roots) result.push_back(root ? replacement[root] : root);
  return result;
}

}  // namespace nntrainer
