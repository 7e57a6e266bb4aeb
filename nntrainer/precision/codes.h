#pragma once

#include "graph/program.h"
#include "kernels/operands/clamp.h"
#include "kernels/operands/window.h"
#include "ops/elementwise/rounding.h"

namespace nntrainer {

// Activations as one byte for each code of a grid that has at most 256, 0 among them. What a byte
// stands for depends on the processor. None of these has a gradient.

/// Whether this processor has dot products that make them worth it.
bool can_run_on_codes();

/// The nearest codes. It throws for NaN when it runs.
Value encode(Value x, const Grid& grid);
Value decode(Value bytes, const Grid& grid);
/// Its arguments, if `y` is the result of `decode`.
std::optional<std::pair<Value, Grid>> decoded(Value y);

/// A convolution of N:H:W:C bytes, or a product of their rows with a matrix, which is clamped and
/// rounded to a grid.
struct CodedLayer {
  Value x;
  Grid x_grid{}, y_grid{};
  /// Frozen float32 values. Unless it is depthwise, each weight is an 8-bit code times its filter's
  /// element of `steps`, or times the only one. The bias may be absent.
  Value weight, steps{}, bias;
  bool filters_first = false;  // of a matrix
  kernels::Window window{};
  bool is_depthwise = false;
  kernels::Clamp clamp{};
};

Value coded_layer(const CodedLayer& layer, const KeepPacked& keep);

}  // namespace nntrainer
