#pragma once

#include <optional>

#include "graph/graph.h"

namespace nntrainer {

// `table` has any type. `indices` are i32, i64, or f32 and then truncated. One that is out of range
// is an error when the plan runs; with `wrap`, a negative one counts from the end.

/// NumPy's `take`: the axes of `indices` replace `axis`.
Value gather(Value table, Value indices, int axis, bool wrap = false);
/// NumPy's `take_along_axis`: `indices` has the table's rank, and broadcasts on the other axes.
Value gather_elements(Value table, Value indices, int axis, bool wrap = false);

struct GatherSettings {
  int axis;
  bool per_element;
  bool wrap;
};

/// The settings, if `op` is one of the two above. Its inputs are the table and the indices.
std::optional<GatherSettings> gather_settings(const Op& op);

/// 0, 1, ... `count` - 1 along the one axis, as i32.
Value iota(Graph& graph, const Dim& count);
bool is_iota(Value y);

}  // namespace nntrainer
