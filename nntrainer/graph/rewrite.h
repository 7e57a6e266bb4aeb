#pragma once

#include <functional>
#include <span>

#include "graph/graph.h"

namespace nntrainer {

/// Whether a value is read exactly once and is no root, so that its reader may absorb it.
using HasOneReader = std::function<bool(Value)>;

/// Gives replacements for a node's outputs, or nothing to keep it. The node's inputs have already
/// been rewritten.
using Rule = std::function<Values(const Node& node, const HasOneReader& has_one_reader)>;

/// Rebuilds what `roots` depend on, inputs first, through `rule`. Returns the new roots.
Values rewrite(std::span<const Value> roots, const Rule& rule);

}  // namespace nntrainer
