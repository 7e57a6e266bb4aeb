#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/graph.h"
#include "ops/window.h"

namespace nntrainer {

/// The lengths of recordings. A batch of them is filled up to its longest with rows of NaN, so the
/// input itself tells the lengths. Inside the graph an axis of steps is known by its extent, which
/// is symbolic, wherever a layer moves it. What its padding holds there is finite and means
/// nothing.
class Steps {
 public:
  /// Learns the lengths from a model input of batch:1:steps:columns, and gives it without its NaN.
  Value take(Value input);

  /// Whether the value has padding.
  bool pads(Value x) const;
  /// batch:1:1:1 floats. Absent unless that extent is one of steps.
  Value lengths(const Dim& extent) const;
  /// The same for each sample's elements in `x`. Absent if it has no padding.
  Value elements(Value x) const;
  /// True for the real steps along that axis of four, with 1 for the other axes of a sample.
  Value is_real(const Dim& extent, int axis) const;
  /// `x` with `filler` for its padding, if it has any.
  Value fill(Value x, double filler) const;
  /// What attention adds to its scores so that no query sees the padding of `keys`, whose steps are
  /// on axis 2. Absent if there is none.
  Value key_mask(Value keys) const;
  /// Learns the lengths that a window leaves, which has slid from `x` to `y` along that axis.
  void slide(Value x, Value y, int axis, const WindowAxis& window);

  /// Throws unless the nodes from the id `first` on, which give `outputs`, treat each step alone.
  void require_apart(std::span<const Value> outputs, int first) const;

 private:
  bool has_steps(const Dim& extent) const;

  std::vector<std::pair<Dim, Value>> lengths_;
  std::vector<std::string> symbols_;
};

}  // namespace nntrainer
