#pragma once

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/dtype.h"
#include "graph/dim.h"

namespace nntrainer {

class Graph;
class Op;
struct Node;

struct Type {
  DType dtype;
  Dims dims;

  int rank() const { return static_cast<int>(dims.size()); }
  /// A negative axis counts from the end.
  const Dim& dim(int axis) const { return dims[resolve_axis(axis, rank())]; }
  bool operator==(const Type& other) const = default;
};

std::string to_string(const Type& type);

/// One output of one node: an immutable row-major tensor. A default Value is absent, which is how
/// "no gradient" and "no bias" are spelt.
class Value {
 public:
  Value() = default;
  Value(const Node* node, int index) : node_(node), index_(index) {}

  explicit operator bool() const { return node_ != nullptr; }
  const Node& node() const { return *node_; }
  int index() const { return index_; }
  Graph& graph() const;

  const Type& type() const;
  DType dtype() const { return type().dtype; }
  const Dims& dims() const { return type().dims; }
  const Dim& dim(int axis) const { return type().dim(axis); }
  int rank() const { return type().rank(); }

  /// The op that made this value if it is an `OpType`, else null. Defined in op.h.
  template <typename OpType>
  const OpType* made_by() const;

  bool operator==(const Value& other) const = default;

 private:
  const Node* node_ = nullptr;
  int index_ = 0;
};

using Values = std::vector<Value>;

/// Nodes of the update phase run as early as they can; all others run in the order of their ids.
enum class Phase { kForward, kBackward, kUpdate };

struct Origin {
  std::string layer;  // for profiles and messages
  Phase phase = Phase::kForward;
};

/// "[layer]" for `Error::at`, or empty.
std::string place_of(const Origin& origin);

struct Node {
  Graph* graph;
  int id;  // above the ids of its inputs
  std::shared_ptr<const Op> op;
  Values inputs;
  std::vector<Type> types;  // of its outputs
  Origin origin;

  Value output(int index = 0) const { return {this, index}; }
  Values outputs() const;
};

/// A growing set of pure nodes. Asking twice for the same op on the same inputs gives one node.
class Graph {
 public:
  /// Without `simplify`, ops are built exactly as asked: the plain path that tests compare with.
  explicit Graph(bool simplify = true) : simplify_(simplify) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  const Node& add(std::shared_ptr<const Op> op, Values inputs);

  bool simplifies() const { return simplify_; }
  int size() const { return static_cast<int>(nodes_.size()); }

  /// Stamped on the nodes added from now on.
  void set_origin(Origin origin) { origin_ = std::move(origin); }
  const Origin& origin() const { return origin_; }

 private:
  bool simplify_;
  Origin origin_;
  std::deque<Node> nodes_;
  std::unordered_map<std::string, const Node*> interned_;
};

/// Adds an `OpType(arguments...)` to the graph of `inputs`, of which there is at least one.
template <typename OpType, typename... Arguments>
const Node& emit(Values inputs, const Arguments&... arguments) {
  Graph& graph = inputs.front().graph();
  return graph.add(std::shared_ptr<const Op>(new OpType(arguments...)), std::move(inputs));
}

/// The nodes that `roots` depend on, by rising id. Absent roots are skipped.
std::vector<const Node*> reachable_nodes(std::span<const Value> roots);

/// A table with an entry for each value that a graph has when the table is made.
template <typename T>
class ValueTable {
 public:
  explicit ValueTable(const Graph& graph) : entries_(graph.size()) {}

  T& operator[](Value value) {
    std::vector<Cell>& outputs = entries_.at(value.node().id);
    outputs.resize(value.node().types.size());
    return outputs[value.index()].entry;
  }

 private:
  struct Cell {
    T entry{};
  };
  std::vector<std::vector<Cell>> entries_;
};

}  // namespace nntrainer
