#pragma once

#include <functional>
#include <map>
#include <vector>

#include "graph/graph.h"

namespace nntrainer {

/// After the run, `state` holds `value`. Every reader in the run sees the old contents.
struct Update {
  Value state;
  Value value;
};

/// By the name of a state that never changes: an expression of constant extents that makes it, from
/// files or from other states.
using Recipes = std::map<std::string, Value>;

/// Gets a recipe, and gives the state that holds its result.
using KeepPacked = std::function<Value(Value recipe)>;

/// Of a value whose extents are constant.
inline int64_t bytes_of(Value x) { return product(x.dims()).value() * size_of(x.dtype()); }

/// A pure function over a graph: (states, inputs) to (new states, outputs).
struct Program {
  /// In the order that a run takes them. One that is not a leaf is given in place of computing it.
  Values inputs;
  Values outputs;
  std::vector<Update> updates{};
  /// If present, it is computed before any state changes, so its kernel can veto the whole step.
  Value guard{};
  /// The loss and then its gradients. If the loss is a mean over independent samples, all of them
  /// can be averaged over parts of the batch.
  Values batch_means{};
};

}  // namespace nntrainer
