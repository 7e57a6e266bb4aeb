#pragma once

#include <optional>

#include "graph/graph.h"

namespace nntrainer {

// Ops that move elements of any type and compute nothing.

Value reshape(Value x, const Dims& dims);
bool is_reshape(Value y);
/// With axes of extent 1 added in front.
Value with_rank(Value x, int rank);

/// Axis k of the result is axis `order[k]` of `x`.
Value transpose(Value x, const Axes& order);
/// The order, if `x` is the result of a transpose.
std::optional<Axes> transpose_order(Value x);
Value move_axis(Value x, int from, int to);

// Layers speak N:C:H:W and image kernels N:H:W:C. Between two such layers these cancel.
inline Value channels_last(Value x) { return move_axis(x, 1, -1); }
inline Value channels_first(Value x) { return move_axis(x, -1, 1); }

Value broadcast_to(Value x, const Dims& dims);
bool is_broadcast(Value y);
/// The result of NumPy's rule. Throws an error that names `op` and shows both shapes.
Dims broadcast_dims(std::string_view op, const Dims& a, const Dims& b);

Value slice(Value x, int axis, const Dim& first, const Dim& length);
struct SliceCall {
  int axis;
  Dim first;
};
/// Where it starts, if `y` is the result of a slice.
std::optional<SliceCall> slice_call(Value y);
/// With zeros added along `axis`.
Value pad(Value x, int axis, const Dim& before, const Dim& after);
Value concat(const Values& parts, int axis);
bool is_concat(Value y);

/// `x`, but no gradient flows back through it.
Value stop_gradient(Value x);
bool is_stop_gradient(Value y);

/// What `dim` is once the plan binds it, at rank 0.
Value dim_value(Graph& graph, const Dim& dim, DType dtype = DType::kF32);
/// The symbolic extent, if `y` is the result of `dim_value`.
std::optional<Dim> dim_of(Value y);

}  // namespace nntrainer
