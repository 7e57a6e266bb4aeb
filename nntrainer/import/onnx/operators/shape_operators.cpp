#include <algorithm>
#include <cmath>
#include <numeric>

#include "import/onnx/operators/axis_use.h"
#include "import/onnx/operators/operators.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/guard.h"
#include "ops/shape.h"

namespace nntrainer::onnx {
namespace {

Dims part(const Dims& dims, int first, int end) {
  return {dims.begin() + first, dims.begin() + end};
}
Dims exported_dims(const Site& site, Value x) { return site.batch().as_exported(x.dims()); }

Dims operand_dims(const Site& site) { return site.batch().as_exported(site.dims()); }

Results shape_operator(Site& site) {
  const Dims dims = operand_dims(site);
  const int64_t rank = std::ssize(dims);
  const auto position = [&](int64_t given) {
    return static_cast<int>(std::clamp<int64_t>(given < 0 ? given + rank : given, 0, rank));
  };
  const int first = position(site.integer("start", 0));
  return Known{part(dims, first, std::max(first, position(site.integer("end", rank))))};
}

Results constant_operator(Site& site) {
  if (site.has("value_int")) return Known{{site.integer("value_int", 0)}, true};
  if (site.has("value_ints")) return Known{site.list(0, "value_ints")};
  if (site.has("value_float")) return scalar(site.graph(), site.real("value_float", 0));
  if (site.has("value_floats")) {
    const auto numbers = site.get<std::vector<float>>("value_floats", {});
    return numbers.empty() ? Results(Known{{}, false, DType::kF32})
                           : vector_value(site.graph(), numbers);
  }
  const Attributes& attributes = site.node().attributes;
  const auto* tensor =
      site.has("value") ? std::get_if<TensorSource>(&attributes.at("value")) : nullptr;
  if (tensor == nullptr) throw invalid("the constant has no value");
  if (tensor->shape.count() == 0) return Operand(*tensor);
  return constant(site.graph(), tensor->load_constant());
}

Results constant_of_shape(Site& site) {
  const Dims dims = site.list(0);
  const Value fill = site.has("value")
                         ? constant(site.graph(), site.get<TensorSource>("value", {}).load())
                         : scalar(site.graph(), 0);
  if (dims == Dims{0}) return Known{{}, false, fill.dtype()};
  return broadcast_to(reshape(fill, {}), dims);
}

Dim steps_between(const Dim& first, const Dim& end, int64_t step) {
  if (step == 0) throw invalid("the step is 0");
  const Dim count = (end - first + (step > 0 ? step - 1 : step + 1)) / step;
  return count.is_constant() ? std::max<int64_t>(count.value(), 0) : count;
}

Dim single(const Site& site, int index) {
  const Dims numbers = site.list(index);
  if (numbers.size() != 1) throw invalid("operand ", index, " must be one number");
  return numbers[0];
}

Results range_of_floats(Site& site) {
  const auto number = [&](int k) -> double {
    const std::vector<float> numbers = site.reals(k);
    if (numbers.size() != 1) throw invalid("operand ", k, " must be one number");
    return numbers[0];
  };
  const double count = std::ceil((number(1) - number(0)) / number(2));
  if (std::isnan(count) || count < 1 || count > kExactFloatLimit)
    throw unsupported("a Range of ", count, " floats");
  return cast(iota(site.graph(), static_cast<int64_t>(count)), DType::kF32) * number(2) + number(0);
}

Results range(Site& site) {
  if (is_float(site.dtype())) return range_of_floats(site);
  const Dim first = single(site, 0);
  const int64_t step = single(site, 2).value();
  const Dim count = steps_between(first, single(site, 1), step);
  return cast(positions(site.graph(), first, count, step), site.operand(0).known->dtype);
}

Results reshape_operator(Site& site) {
  const Value x = site.in();
  const Dims from = exported_dims(site, x);
  Dims dims = site.list(1);
  for (size_t axis = 0; axis < std::min(dims.size(), from.size()); ++axis) {
    if (dims[axis] == 0 && site.integer("allowzero", 0) == 0) dims[axis] = from[axis];
  }
  if (const auto open = std::find(dims.begin(), dims.end(), Dim(-1)); open != dims.end()) {
    *open = 1;
    *open = product(from) / product(dims);
  }
  return site.batch().reshape(x, dims);
}

Results flatten(Site& site) {
  const Value x = site.in();
  const int axis = site.integer("axis", 1) == x.rank() ? x.rank() : site.axis(x, 1);
  const Dims from = exported_dims(site, x);
  return site.batch().reshape(x,
                              {product(part(from, 0, axis)), product(part(from, axis, x.rank()))});
}

/// Without axes, Squeeze drops whatever turns out to be 1, but our ranks are fixed beforehand. An
/// axis that may be 1 stays, which for the batch is harmless unless later nodes count past it.
Value squeeze_all(const Site& site) {
  Value x = site.in();
  const Dim batch = Dim::symbol(kBatchSymbol);
  Dims dims = x.dims();
  std::erase(dims, Dim(1));
  const bool is_harmless = !dims.empty() && dims[0] == batch &&
                           !depends_on_leading_axes(site.excerpt(), site.node().outputs[0]);
  const Dims exported = site.batch().as_exported(dims);
  for (size_t axis = is_harmless ? 1 : 0; axis < dims.size(); ++axis) {
    if (exported[axis].is_constant()) continue;
    const Value is_longer =
        less(integer_value(site.graph(), 1), integer_value(site.graph(), exported[axis]));
    x = guarded(x, is_longer,
                cat("the Squeeze node ", full_name(site.node()), " has no axes, so it would also ",
                    "drop ", dims[axis], ", which is 1 here; export it with the axes named, as in ",
                    "x.squeeze(-1)"));
  }
  if (is_harmless || std::count(exported.begin(), exported.end(), Dim(1)) == 0)
    return reshape(x, dims);
  dims = exported;
  std::erase(dims, Dim(1));
  return site.batch().reshape(x, dims);
}

Results squeeze(Site& site) {
  const std::vector<int64_t> axes = site.integers(1, "axes");
  if (axes.empty()) return squeeze_all(site);
  const Value x = site.in();
  std::vector<bool> listed(x.rank());
  for (const int64_t axis : axes) listed[resolve_axis(axis, x.rank())] = true;
  Dims dims;
  bool drops_batch = false;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!listed[axis]) dims.push_back(x.dim(axis));
    drops_batch = drops_batch || (listed[axis] && x.dim(axis) != 1);
  }
  return drops_batch ? site.batch().reshape(x, site.batch().as_exported(dims)) : reshape(x, dims);
}

Results unsqueeze(Site& site) {
  const Value x = site.in();
  std::vector<int64_t> axes = site.integers(1, "axes");
  const int rank = x.rank() + static_cast<int>(axes.size());
  for (int64_t& axis : axes) axis = resolve_axis(axis, rank);
  std::sort(axes.begin(), axes.end());
  if (std::adjacent_find(axes.begin(), axes.end()) != axes.end())
    throw invalid("an axis is listed twice");
  Dims dims = x.dims();
  for (const int64_t axis : axes) dims.insert(dims.begin() + axis, 1);
  return reshape(x, dims);
}

Results transpose_operator(Site& site) {
  const Value x = site.in();
  std::vector<int64_t> reversed(x.rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return transpose(x, Axes(site.get("perm", reversed)));
}

Results expand(Site& site) {
  const Dims wanted = site.list(1);
  const Value x = with_rank(site.in(), static_cast<int>(wanted.size()));
  const Dims from = exported_dims(site, x);
  Dims dims = broadcast_dims("Expand", from, wanted);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (dims[axis] == from[axis]) dims[axis] = x.dim(axis);
  }
  return broadcast_to(x, dims);
}

Results tile(Site& site) {
  Value x = site.in();
  const Dims repeats = site.list(1);
  if (std::ssize(repeats) != x.rank()) throw invalid("Tile needs a count for each axis");
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] == 1) continue;
    site.batch().require_within_sample(x.dim(axis));
    Dims dims = x.dims();
    const Dim outer = product(part(dims, 0, axis));
    const Dim inner = product(part(dims, axis, x.rank()));
    dims[axis] = dims[axis] * repeats[axis];
    x = reshape(broadcast_to(reshape(x, {outer, 1, inner}), {outer, repeats[axis], inner}), dims);
  }
  return x;
}

Results concat_operator(Site& site) {
  Values parts;
  for (int k = 0; k < site.size(); ++k) {
    if (product(site.dims(k)) != 0) parts.push_back(site.in(k));
  }
  if (parts.empty()) throw unsupported("joining only empty tensors");
  const int axis = site.axis(parts[0], 0);
  for (const Value& other : parts) {
    site.batch().require_within_sample(other.dim(axis));
    parts[0] = site.batch().repeat_like(parts[0], other.dims());
  }
  for (Value& x : parts) x = site.batch().repeat_like(x, parts[0].dims());
  return concat(parts, axis);
}

Value take(Value x, const Stretch& stretch) {
  return edit_axis(x, stretch.axis, [&](Value source, int axis) {
    if (stretch.step == 1) return slice(source, axis, stretch.first, stretch.count);
    return gather(source, positions(x.graph(), stretch.first, stretch.count, stretch.step), axis);
  });
}

Results slice_operator(Site& site) {
  Value x = site.in();
  const Dims dims = exported_dims(site, x);
  for (const Stretch& stretch : stretches(site, dims)) {
    if (stretch.count == dims[stretch.axis] && stretch.first == 0 && stretch.step == 1) continue;
    site.batch().require_within_sample(x.dim(stretch.axis));
    // Every other start outside the axis fails by itself, but this one would take nothing.
    if (stretch.step < 0 && !stretch.first.is_constant()) {
      x = guarded(x,
                  less_equal(integer_value(x.graph(), 0), integer_value(x.graph(), stretch.first)),
                  cat("the Slice node ", full_name(site.node()), " starts before its axis"));
    }
    x = take(x, stretch);
  }
  return x;
}

Results split_operator(Site& site) {
  const Value x = site.in();
  const int axis = site.axis(x, 0);
  const int64_t count = std::ssize(site.node().outputs);
  Dims lengths = site.list(1, "split");
  if (lengths.empty()) {
    lengths.assign(count, (x.dim(axis) + count - 1) / count);
    lengths.back() = x.dim(axis) - lengths[0] * (count - 1);
  }
  if (std::ssize(lengths) != count)
    throw invalid("Split has ", lengths.size(), " lengths for ", count, " results");
  Values parts;
  Dim first = 0;
  for (const Dim& length : lengths) {
    parts.push_back(take(x, {axis, first, length, 1}));
    first = first + length;
  }
  return parts;
}

/// ONNX counts a negative index from the end, but in a model's input that is a wrong token id.
bool wraps(Value indices) {
  const auto* leaf = indices.made_by<Leaf>();
  return leaf == nullptr || leaf->home() != Home::kInput;
}

Value look_up(const Site& site, Value table, Value indices, int axis) {
  const Value by_sample = site.batch().split_samples(table, axis);
  if (!by_sample) return gather(table, indices, axis, wraps(indices));
  const Value rows = gather(by_sample, indices, axis + 1, wraps(indices));
  Dims dims = exported_dims(site, rows);
  dims.erase(dims.begin() + axis);
  return site.batch().reshape(rows, dims);
}

Results gather_operator(Site& site) {
  const TensorSource* stored = site.operand(0).stored;
  const bool is_table = stored != nullptr && stored->shape.rank() == 2;
  const Value table = is_table ? site.weight(0, Role::kWeight) : site.in();
  const int axis = site.axis(table, 0);
  const std::optional<Known>& index = site.operand(1).known;
  if (!index || !index->is_scalar) return look_up(site, table, site.in(1), axis);
  const Dim& position = index->elements[0];
  Dims dims = table.dims();
  dims.erase(dims.begin() + axis);
  const Dim first = site.is_negative(position) ? position + table.dim(axis) : position;
  return reshape(take(table, {axis, first, 1, 1}), dims);
}

Results gather_elements_operator(Site& site) {
  Value table = site.in();
  const Value indices = site.batch().repeat_like(site.in(1), table.dims());
  table = site.batch().repeat_like(table, indices.dims());
  const int axis = site.axis(table, 0);
  site.batch().require_within_sample(table.dim(axis));
  for (int other = 0; other < std::min(table.rank(), indices.rank()); ++other) {
    if (other != axis) table = slice(table, other, 0, indices.dim(other));
  }
  return gather_elements(table, indices, axis, true);
}

Results gather_nd(Site& site) {
  if (site.integer("batch_dims", 0) != 0) throw unsupported("batch_dims");
  const Value table = site.in();
  const Value indices = cast(site.in(1), DType::kI64);
  const int64_t depth = indices.dim(-1).value();
  if (depth < 1 || depth > table.rank()) throw invalid("the indices have ", depth, " coordinates");
  const Dims from = exported_dims(site, table);
  const auto coordinate = [&](int axis) {
    return reshape(slice(indices, -1, axis, 1), part(indices.dims(), 0, indices.rank() - 1));
  };
  Value flat = coordinate(0);
  for (int axis = 1; axis < depth; ++axis) {
    const Value extent = integer_value(site.graph(), from[axis]);
    const Value index = coordinate(axis);
    flat =
        guarded(flat * extent + where(less(index, scalar_like(index, 0)), index + extent, index),
                logical_and(less_equal(-extent, index), less(index, extent)),
                cat("an index of the GatherND node ", full_name(site.node()), " is out of range"));
  }
  Dims rows = part(from, static_cast<int>(depth), table.rank());
  rows.insert(rows.begin(), product(part(from, 0, static_cast<int>(depth))));
  return look_up(site, site.batch().reshape(table, rows), flat, 0);
}

Results one_hot(Site& site) {
  const std::vector<float> depth = site.reals(1);
  if (depth.size() != 1 || std::isnan(depth[0]) || depth[0] < 1 || depth[0] > kExactFloatLimit)
    throw invalid("the depth must be one positive number");
  const auto count = static_cast<int64_t>(depth[0]);
  Value index = cast(site.in(), DType::kI64);
  if (site.opset() >= 11)
    index = where(less(index, scalar_like(index, 0)), index + integer_value(site.graph(), count),
                  index);
  const Value is_on =
      equal(reshape(index, joined(index.dims(), {1})), positions(site.graph(), 0, count));
  const Value values = site.in(2);
  const Value y = where(is_on, slice(values, 0, 1, 1), slice(values, 0, 0, 1));
  return move_axis(y, -1, site.axis(y, -1));
}

Results triangle(Site& site) {
  const Value x = site.in();
  const Value rows = reshape(positions(site.graph(), site.has(1) ? single(site, 1) : 0, x.dim(-2)),
                             {x.dim(-2), 1});
  const Value columns = positions(site.graph(), 0, x.dim(-1));
  site.batch().require_within_sample(x.dim(-2) * x.dim(-1));
  const bool upper = site.integer("upper", 1) != 0;
  return where(upper ? less_equal(rows, columns) : less_equal(columns, rows), x, scalar_like(x, 0));
}

/// A position as Slice takes it, within [low, high] where that can be told or `may_clamp`. Any
/// other that turns out to lie outside is an error when the plan is made.
Dim slice_position(const Site& site, Dim position, const Dim& extent, int64_t low, const Dim& high,
                   bool may_clamp) {
  if (position.is_constant() && position.value() >= INT32_MAX) return high;
  if (position.is_constant() && position.value() <= -INT32_MAX) return low;
  // One element is taken to be there, so that its axis can be dropped.
  if (position.is_constant() && !extent.is_constant() && may_clamp &&
      std::abs(position.value()) > 1) {
    site.state().has_clamped = true;
    return position.value() > 0 ? minimum(high, position)
                                : extent - minimum(extent - low, 0 - position);
  }
  if (site.is_negative(position)) position = position + extent;
  if (!position.is_constant() || !high.is_constant()) return position;
  return std::max(low, std::min(position.value(), high.value()));
}

}  // namespace

std::vector<Stretch> stretches(const Site& site, const Dims& dims) {
  const Dims starts = site.list(1, "starts");
  const Dims ends = site.list(2, "ends");
  std::vector<int64_t> axes = site.integers(3, "axes");
  std::vector<int64_t> steps = site.integers(4, "steps");
  if (axes.empty()) {
    axes.resize(starts.size());
    std::iota(axes.begin(), axes.end(), 0);
  }
  if (steps.empty()) steps.assign(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size())
    throw invalid("Slice needs as many ends, axes and steps as starts");
  std::vector<Stretch> result;
  for (size_t k = 0; k < starts.size(); ++k) {
    const int axis = resolve_axis(axes[k], static_cast<int>(dims.size()));
    const int64_t step = std::clamp<int64_t>(steps[k], -INT32_MAX, INT32_MAX);
    const Dim high = step > 0 ? dims[axis] : dims[axis] - 1;
    // A bound that counts from the far side of the axis may lie past its near side, and the
    // reverse.
    const bool is_short = starts[k].is_constant() &&
                          std::abs(static_cast<double>(starts[k].value())) < INT32_MAX &&
                          ends[k] == starts[k] + (step > 0 ? 1 : -1);
    const bool may_clamp = site.state().clamps_slices && !is_short;
    const bool starts_far_out = starts[k].is_constant() && (starts[k].value() < 0) == (step > 0);
    const bool ends_far_out = ends[k].is_constant() && (ends[k].value() < 0) != (step > 0);
    const Dim first =
        slice_position(site, starts[k], dims[axis], 0, high, may_clamp && starts_far_out);
    // ONNX Runtime takes the largest integer for "to the end" in either direction.
    const bool runs_out = step < 0 && (ends[k] == INT32_MAX || ends[k] == INT64_MAX);
    const Dim end = runs_out ? -1
                             : slice_position(site, ends[k], dims[axis], step > 0 ? 0 : -1, high,
                                              may_clamp && ends_far_out);
    result.push_back({axis, first, dims[axis] == 0 ? 0 : steps_between(first, end, step), step});
  }
  return result;
}

std::vector<int> listed_axes(const Site& site, int index) {
  const int rank = site.in().rank();
  std::vector<int> axes;
  for (const int64_t axis : site.integers(index, "axes")) axes.push_back(resolve_axis(axis, rank));
  const bool all = axes.empty();
  for (int axis = 0; all && axis < rank; ++axis) axes.push_back(axis);
  return axes;
}

Value as_column(Value vector, int axis, int rank) {
  Dims column(rank - axis, 1);
  column[0] = vector.dim(0);
  return reshape(vector, column);
}

Value positions(Graph& graph, const Dim& first, const Dim& count, int64_t step) {
  return cast(iota(graph, count), DType::kI64) * integer_value(graph, step) +
         integer_value(graph, first);
}

Value positions_along(Value x, int axis) {
  return as_column(cast(iota(x.graph(), x.dim(axis)), DType::kI64), axis, x.rank());
}

Value edit_axis(Value x, int axis, const std::function<Value(Value, int)>& edit) {
  const std::optional<Axes> order = transpose_order(x);
  if (!order) return edit(x, axis);
  return transpose(edit(x.node().inputs[0], static_cast<int>((*order)[axis])), *order);
}

Operators shape_operators() {
  return {
      {"Shape", shape_operator, "start end"},
      {"Size", [](Site& s) -> Results { return Known{{product(operand_dims(s))}, true}; }},
      {"Constant", constant_operator, "value value_int value_ints value_float value_floats"},
      {"ConstantOfShape", constant_of_shape, "value"},
      {"Range", range},
      {"Reshape", reshape_operator, "allowzero"},
      {"Flatten", flatten, "axis"},
      {"Squeeze", squeeze, "axes"},
      {"Unsqueeze", unsqueeze, "axes"},
      {"Transpose", transpose_operator, "perm"},
      {"Expand", expand},
      {"Tile", tile},
      {"Concat", concat_operator, "axis"},
      {"Slice", slice_operator, "starts ends axes"},
      {"Split", split_operator, "axis split num_outputs", kMaxEntries},
      {"Gather", gather_operator, "axis"},
      {"GatherElements", gather_elements_operator, "axis"},
      {"GatherND", gather_nd, "batch_dims"},
      {"OneHot", one_hot, "axis"},
      {"Trilu", triangle, "upper"},
  };
}

}  // namespace nntrainer::onnx
