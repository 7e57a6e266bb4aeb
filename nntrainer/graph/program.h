#pragma once

#include <vector>

#include "graph/graph.h"

namespace nntrainer {

/// After the run, `state` holds `value`. Every reader in the run sees the old contents.
struct Update {
  Value state;
  Value value;
};

/// A pure function over a graph: (states, inputs) to (new states, outputs).
struct Program {
  Values inputs;  // leaves, in the order that a run takes them
  Values outputs;
  std::vector<Update> updates{};
  /// If present, it is computed before any state changes, so its kernel can veto the whole step.
  Value guard{};
};

}  // namespace nntrainer
