#include "graph/graph.h"

#include "graph/op.h"

namespace nntrainer {

std::string to_string(const Type& type) { return cat(type.dtype, " ", type.dims); }

Graph& Value::graph() const { return *node_->graph; }
const Type& Value::type() const { return node_->types[index_]; }

Values Node::outputs() const {
  Values values;
  values.reserve(types.size());
  for (size_t index = 0; index < types.size(); ++index)
    values.push_back(output(static_cast<int>(index)));
  return values;
}

const Node& Graph::add(std::shared_ptr<const Op> op, Values inputs) {
  const Op& added = *op;
  // By address, since private classes of two files may share a name.
  std::string key = cat(reinterpret_cast<uintptr_t>(&typeid(added)), "(");
  for (const Value input : inputs) {
    ensure(input && &input.graph() == this, "an op's inputs are present and in its graph");
    key += cat(input.node().id, ".", input.index(), " ");
  }
  key += cat(")", op->attributes());
  if (const auto known = interned_.find(key); known != interned_.end()) return *known->second;

  std::vector<Type> input_types;
  input_types.reserve(inputs.size());
  for (const Value input : inputs) input_types.push_back(input.type());
  std::vector<Type> types = op->infer(input_types);
  for (const Type& type : types) {
    // Refuses too many axes, negative extents and absurd sizes while the layer is still known.
    Shape least;
    for (const Dim& dim : type.dims) least.push_back(dim.is_constant() ? dim.value() : 1);
    least.count();
  }
  nodes_.push_back({this, size(), std::move(op), std::move(inputs), std::move(types), origin_});
  interned_.emplace(std::move(key), &nodes_.back());
  return nodes_.back();
}

std::vector<const Node*> reachable_nodes(std::span<const Value> roots) {
  std::vector<const Node*> nodes;
  for (const Value root : roots) {
    if (!root) continue;
    nodes.resize(root.graph().size());
    nodes[root.node().id] = &root.node();
  }
  for (size_t id = nodes.size(); id-- > 0;) {
    if (nodes[id] == nullptr) continue;
    for (const Value input : nodes[id]->inputs) nodes[input.node().id] = &input.node();
  }
  std::erase(nodes, nullptr);
  return nodes;
}

std::string place_of(const Origin& origin) {
  return origin.layer.empty() ? "" : cat("[", origin.layer, "]");
}

}  // namespace nntrainer
