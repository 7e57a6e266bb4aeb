#include <algorithm>
#include <limits>
#include <utility>

#include "import/onnx/operators/operators.h"
#include "ops/elementwise.h"
#include "ops/integer.h"
#include "ops/pooling.h"
#include "ops/reduce.h"
#include "ops/running_sum.h"
#include "ops/shape.h"

namespace nntrainer::onnx {
namespace {

using kernels::Accumulation;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Each takes float32 or i64.

Value total(Value x, const Axes& axes) {
  return is_float(x.dtype()) ? sum(x, axes) : accumulate(x, axes, Accumulation::kSum);
}

Value average(Value x, const Axes& axes) {
  return is_float(x.dtype()) ? mean(x, axes) : accumulate(x, axes, Accumulation::kMean);
}

Value largest(Value x, const Axes& axes) {
  if (!is_float(x.dtype())) return accumulate(x, axes, Accumulation::kLargest);
  for (const int64_t axis : axes) {
    Dims dims = x.dims();
    const Dim outer = product({dims.begin(), dims.begin() + axis});
    const Dim inner = product({dims.begin() + axis + 1, dims.end()});
    const Dim length = std::exchange(dims[axis], 1);
    x = reshape(global_max_pool(reshape(x, {outer, length, 1, inner})), dims);
  }
  return x;
}

Value smallest(Value x, const Axes& axes) {
  return is_float(x.dtype()) ? -largest(-x, axes) : accumulate(x, axes, Accumulation::kSmallest);
}

Value sum_of_magnitudes(Value x, const Axes& axes) { return total(abs(x), axes); }

Value length(Value x, const Axes& axes) {
  if (axes.rank() == 0) return abs(x);
  return is_float(x.dtype()) ? sqrt(sum(x * x, axes)) : accumulate(x, axes, Accumulation::kLength);
}

Value sum_of_squares(Value x, const Axes& axes) { return total(x * x, axes); }

Value log_of_sum(Value x, const Axes& axes) { return log(total(x, axes)); }

Value log_of_exponentials(Value x, const Axes& axes) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  const Value shift = stop_gradient(clamp(largest(x, axes), -kLargest, kLargest));
  return log(total(exp(x - shift), axes)) + shift;
}

Value product_of_data(Value x, const Axes& axes) {
  if (axes.rank() > 0) throw unsupported("ReduceProd of data");
  return x;
}

Value widened(Value x) { return is_float(x.dtype()) ? x : cast(x, DType::kI64); }

Axes reduced_axes(const Site& site, int rank) {
  const std::vector<int64_t> listed = site.integers(1, "axes");
  std::vector<bool> reduced(rank, listed.empty() && site.integer("noop_with_empty_axes", 0) == 0);
  for (const int64_t axis : listed) reduced[resolve_axis(axis, rank)] = true;
  Axes axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (reduced[axis]) axes.push_back(axis);
  }
  return axes;
}

/// What no elements reduce to.
Value neutral_element(const Site& site) {
  const std::string& type = site.node().type;
  const DType dtype = site.dtype();
  const bool is_extreme = type == "ReduceMax" || type == "ReduceMin";
  if (type == "ReduceMean" || (is_extreme && !is_float(dtype)))
    throw unsupported(type, " of an empty tensor of ", dtype);
  if (is_extreme || type.starts_with("ReduceLog"))
    return scalar(site.graph(), type == "ReduceMin" ? kInfinity : -kInfinity);
  return scalar(site.graph(), int{type == "ReduceProd"}, dtype);
}

template <Value (*kFunction)(Value, const Axes&)>
Results reduce(Site& site) {
  Dims dims = site.dims();
  const bool is_empty = product(dims) == 0;
  const Axes axes = reduced_axes(site, static_cast<int>(dims.size()));
  for (int k = axes.rank(); k-- > 0;) {
    dims[axes[k]] = 1;
    if (site.integer("keepdims", 1) == 0) dims.erase(dims.begin() + axes[k]);
  }
  if (is_empty) return broadcast_to(neutral_element(site), dims);
  const Value x = site.in();
  if (x.dtype() == DType::kU64) throw unsupported(site.node().type, " of uint64");
  Value y = kFunction(widened(x), axes);
  if (x.dtype() == DType::kI32) y = clamp(y, INT32_MIN, INT32_MAX);
  return reshape(cast(y, x.dtype()), dims);
}

/// As in NumPy, NaN wins.
template <Value (*kExtreme)(Value, const Axes&)>
Results position_of(Site& site) {
  if (site.dtype() == DType::kU64) throw unsupported(site.node().type, " of uint64");
  const Value x = stop_gradient(widened(site.in()));
  const int axis = site.axis(x, 0);
  site.batch().require_within_sample(x.dim(axis));
  const Value wins = logical_or(equal(x, kExtreme(x, {axis})), logical_not(equal(x, x)));
  const bool takes_last = site.integer("select_last_index", 0) != 0;
  const Value loser = integer_value(site.graph(), takes_last ? 0 : x.dim(axis));
  const Value y = accumulate(where(wins, positions_along(x, axis), loser), {axis},
                             takes_last ? Accumulation::kLargest : Accumulation::kSmallest);
  Dims dims = y.dims();
  if (site.integer("keepdims", 1) == 0) dims.erase(dims.begin() + axis);
  return reshape(y, dims);
}

Results running_sum_operator(Site& site) {
  const Value x = site.in();
  const int axis = resolve_axis(product(site.list(1)).value(), x.rank());
  site.batch().require_within_sample(x.dim(axis));
  const kernels::RunningSum kind{site.integer("exclusive", 0) != 0,
                                 site.integer("reverse", 0) != 0};
  return cast(running_sum(widened(x), axis, kind), x.dtype());
}

Results normalize_length(Site& site) {
  const Value x = site.in();
  const Axes axes = {site.axis(x, -1)};
  site.batch().require_within_sample(x.dim(site.axis(x, -1)));
  const int64_t power = site.integer("p", 2);
  if ((power != 1 && power != 2) || !is_float(x.dtype()))
    throw unsupported("p = ", power, " for ", x.dtype());
  const Value norm = power == 1 ? sum_of_magnitudes(x, axes) : length(x, axes);
  return x / where(equal(norm, scalar_like(x, 0)), scalar_like(x, 1), norm);
}

}  // namespace

Operators reduction_operators() {
  constexpr std::string_view kReduction = "axes keepdims noop_with_empty_axes";
  return {
      {"ReduceSum", reduce<total>, kReduction},
      {"ReduceMean", reduce<average>, kReduction},
      {"ReduceMax", reduce<largest>, kReduction},
      {"ReduceMin", reduce<smallest>, kReduction},
      {"ReduceL1", reduce<sum_of_magnitudes>, kReduction},
      {"ReduceL2", reduce<length>, kReduction},
      {"ReduceProd", reduce<product_of_data>, kReduction},
      {"ReduceSumSquare", reduce<sum_of_squares>, kReduction},
      {"ReduceLogSum", reduce<log_of_sum>, kReduction},
      {"ReduceLogSumExp", reduce<log_of_exponentials>, kReduction},
      {"ArgMax", position_of<largest>, "axis keepdims select_last_index"},
      {"ArgMin", position_of<smallest>, "axis keepdims select_last_index"},
      {"CumSum", running_sum_operator, "exclusive reverse"},
      {"LpNormalization", normalize_length, "axis p"},
  };
}

}  // namespace nntrainer::onnx
