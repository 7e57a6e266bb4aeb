#include "ops/shape.h"

#include <algorithm>
#include <numeric>

#include "graph/op.h"
#include "kernels/operands/strided.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"

namespace nntrainer {
namespace {

constexpr int64_t kElementsPerTask = 32768;

/// Fills output 0 from input 0, read through `strides` from element `first`.
Kernel gather_strided(const Signature& signature, const Strides& strides, int64_t first = 0) {
  const kernels::StridedLoop<2> loop(signature.out(),
                                     {row_major_strides(signature.out()), strides});
  const int64_t size = size_of(signature.outputs[0].dtype);
  return {[loop, size, first](const Call& call) {
    call.workspace.pool.for_ranges(
        loop.count(), kElementsPerTask, [&](int64_t begin, int64_t end, int) {
          kernels::copy_strided(loop, begin, end, size, call.outputs[0].raw(),
                                call.inputs[0].raw() + first * size);
        });
  }};
}

bool same_count(const Signature& signature) {
  return signature.in(0).count() == signature.out().count();
}

class Reshape final : public Op {
 public:
  explicit Reshape(Dims dims) : dims_(std::move(dims)) {}
  std::string_view name() const override { return "reshape"; }
  std::string attributes() const override { return to_string(dims_); }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    if (product(inputs[0].dims) != product(dims_)) {
      throw invalid("cannot reshape ", inputs[0].dims, " to ", dims_,
                    "; the element counts must agree");
    }
    return {{inputs[0].dtype, dims_}};
  }
  Values gradient(const Backward& b) const override { return {reshape(b.dy(), b.x().dims())}; }
  bool is_view(const Signature& /*signature*/) const override { return true; }
  Kernel prepare(const Signature& /*signature*/) const override { return {}; }

 private:
  Dims dims_;
};

class Transpose final : public Op {
 public:
  explicit Transpose(const Axes& order) : order_(order) {}
  const Axes& order() const { return order_; }
  std::string_view name() const override { return "transpose"; }
  std::string attributes() const override { return to_string(order_); }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    Dims dims;
    for (const int64_t axis : order_) dims.push_back(inputs[0].dims[axis]);
    return {{inputs[0].dtype, dims}};
  }
  Values gradient(const Backward& b) const override {
    return {transpose(b.dy(), inverse_permutation(order_))};
  }
  bool is_view(const Signature& signature) const override {
    Axes moved;
    for (const int64_t axis : order_) {
      if (signature.in(0)[static_cast<int>(axis)] != 1) moved.push_back(axis);
    }
    return std::is_sorted(moved.begin(), moved.end());
  }
  Kernel prepare(const Signature& signature) const override {
    return gather_strided(signature, permuted(row_major_strides(signature.in(0)), order_));
  }

 private:
  Axes order_;
};

class Broadcast final : public Op {
 public:
  explicit Broadcast(Dims dims) : dims_(std::move(dims)) {}
  std::string_view name() const override { return "broadcast"; }
  std::string attributes() const override { return to_string(dims_); }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    if (broadcast_dims(name(), inputs[0].dims, dims_) != dims_) {
      throw invalid("cannot broadcast ", inputs[0].dims, " to the smaller ", dims_);
    }
    return {{inputs[0].dtype, dims_}};
  }
  Values gradient(const Backward& b) const override { return {sum_to(b.dy(), b.x().dims())}; }
  bool is_view(const Signature& signature) const override { return same_count(signature); }
  Kernel prepare(const Signature& signature) const override {
    return gather_strided(signature, kernels::broadcast_strides(signature.in(0), signature.out()));
  }

 private:
  Dims dims_;
};

class Slice final : public Op {
 public:
  Slice(int axis, Dim first, Dim length)
      : axis_(axis), first_(std::move(first)), length_(std::move(length)) {}
  SliceCall call() const { return {axis_, first_}; }
  std::string_view name() const override { return "slice"; }
  std::string attributes() const override { return cat(axis_, " ", first_, " ", length_); }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    Type type = inputs[0];
    const Dim& extent = type.dims[axis_];
    if (first_.is_constant() && length_.is_constant() && extent.is_constant()) {
      check_bounds(first_.value(), length_.value(), extent.value());
    }
    type.dims[axis_] = length_;
    return {type};
  }
  Values gradient(const Backward& b) const override {
    return {pad(b.dy(), axis_, first_, b.x().dim(axis_) - first_ - length_)};
  }
  Kernel prepare(const Signature& signature) const override {
    const int64_t first = first_.bind(signature.bindings);
    check_bounds(first, signature.out()[axis_], signature.in(0)[axis_]);
    const Strides strides = row_major_strides(signature.in(0));
    return gather_strided(signature, strides, first * strides[axis_]);
  }

 private:
  void check_bounds(int64_t first, int64_t length, int64_t extent) const {
    if (first < 0 || length < 0 || length > extent - first) {
      throw invalid("cannot take ", length, " from position ", first, " of the ", extent,
                    " on axis ", axis_);
    }
  }

  int axis_;
  Dim first_;
  Dim length_;
};

class Concat final : public Op {
 public:
  explicit Concat(int axis) : axis_(axis) {}
  std::string_view name() const override { return "concat"; }
  std::string attributes() const override { return cat(axis_); }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    Type joined = inputs[0];
    for (const Type& part : inputs.subspan(1)) {
      Type expected = inputs[0];
      if (part.rank() == expected.rank()) expected.dims[axis_] = part.dims[axis_];
      if (part != expected) {
        throw invalid("cannot join ", inputs[0], " and ", part, " along axis ", axis_,
                      "; the other axes must agree");
      }
      joined.dims[axis_] = joined.dims[axis_] + part.dims[axis_];
    }
    return {joined};
  }
  Values gradient(const Backward& b) const override {
    Values parts;
    Dim first = 0;
    for (const Value x : b.node.inputs) {
      parts.push_back(slice(b.dy(), axis_, first, x.dim(axis_)));
      first = first + x.dim(axis_);
    }
    return parts;
  }
  Kernel prepare(const Signature& /*signature*/) const override {
    return {[axis = axis_](const Call& call) {
      int64_t first = 0;
      for (const Tensor& part : call.inputs) {
        call.outputs[0].slice(axis, first, part.shape()[axis]).assign(part);
        first += part.shape()[axis];
      }
    }};
  }

 private:
  int axis_;
};

class StopGradient final : public Op {
 public:
  std::string_view name() const override { return "stop_gradient"; }
  std::vector<Type> infer(std::span<const Type> inputs) const override { return {inputs[0]}; }
  Values gradient(const Backward& /*backward*/) const override { return {}; }
  bool is_view(const Signature& /*signature*/) const override { return true; }
  Kernel prepare(const Signature& /*signature*/) const override { return {}; }
};

class DimValue final : public Op {
 public:
  DimValue(Dim dim, DType dtype) : dim_(std::move(dim)), dtype_(dtype) {}
  const Dim& dim() const { return dim_; }
  std::string_view name() const override { return "dim_value"; }
  std::string attributes() const override { return cat(dim_, " ", dtype_); }
  std::vector<Type> infer(std::span<const Type> /*inputs*/) const override {
    return {{dtype_, {}}};
  }
  Kernel prepare(const Signature& signature) const override {
    const Scalar number = dim_.bind(signature.bindings);
    return {
        [number, dtype = dtype_](const Call& call) { number.store(call.outputs[0].raw(), dtype); }};
  }

 private:
  Dim dim_;
  DType dtype_;
};

}  // namespace

Value reshape(Value x, const Dims& dims) {
  if (x.graph().simplifies() && is_reshape(x)) x = x.node().inputs[0];
  return x.dims() == dims ? x : emit<Reshape>({x}, dims).output();
}

bool is_reshape(Value y) { return y.made_by<Reshape>() != nullptr; }

Value with_rank(Value x, int rank) {
  Dims dims = x.dims();
  dims.insert(dims.begin(), std::max(0, rank - x.rank()), 1);
  return reshape(x, dims);
}

Value transpose(Value x, const Axes& order) {
  check_permutation(order, x.rank());
  if (const auto earlier = transpose_order(x); earlier && x.graph().simplifies()) {
    return transpose(x.node().inputs[0], permuted(*earlier, order));
  }
  return std::is_sorted(order.begin(), order.end()) ? x : emit<Transpose>({x}, order).output();
}

std::optional<Axes> transpose_order(Value x) {
  const auto* op = x.made_by<Transpose>();
  return op != nullptr ? std::optional(op->order()) : std::nullopt;
}

Value move_axis(Value x, int from, int to) {
  from = resolve_axis(from, x.rank());
  std::vector<int64_t> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + resolve_axis(to, x.rank()), from);
  return transpose(x, Axes(order));
}

Value broadcast_to(Value x, const Dims& dims) {
  return x.dims() == dims ? x : emit<Broadcast>({x}, dims).output();
}

bool is_broadcast(Value y) { return y.made_by<Broadcast>() != nullptr; }

Dims broadcast_dims(std::string_view op, const Dims& a, const Dims& b) {
  Dims result = a.size() >= b.size() ? a : b;
  const Dims& shorter = a.size() >= b.size() ? b : a;
  for (size_t k = 0; k < shorter.size(); ++k) {
    Dim& dim = result[result.size() - shorter.size() + k];
    if (dim == 1) dim = shorter[k];
    if (shorter[k] != 1 && shorter[k] != dim) {
      throw invalid(op, " got the shapes ", a, " and ", b,
                    "; on each axis they must agree or one must be 1");
    }
  }
  return result;
}

Value slice(Value x, int axis, const Dim& first, const Dim& length) {
  if (first == 0 && length == x.dim(axis)) return x;
  return emit<Slice>({x}, resolve_axis(axis, x.rank()), first, length).output();
}

std::optional<SliceCall> slice_call(Value y) {
  const auto* op = y.made_by<Slice>();
  return op != nullptr ? std::optional(op->call()) : std::nullopt;
}

Value pad(Value x, int axis, const Dim& before, const Dim& after) {
  const auto zeros = [&](const Dim& length) {
    Dims dims = x.dims();
    dims[resolve_axis(axis, x.rank())] = length;
    return broadcast_to(scalar_like(x, 0), dims);
  };
  Values parts = {x};
  if (before != 0) parts.insert(parts.begin(), zeros(before));
  if (after != 0) parts.push_back(zeros(after));
  return concat(parts, axis);
}

Value concat(const Values& parts, int axis) {
  axis = resolve_axis(axis, parts.front().rank());
  if (parts.size() == 1) return parts.front();
  // As for elementwise ops, a transpose that all parts share moves behind the result.
  const std::optional<Axes> order = transpose_order(parts.front());
  if (order && parts.front().graph().simplifies() &&
      std::all_of(parts.begin(), parts.end(),
                  [&](Value part) { return transpose_order(part) == order; })) {
    std::vector<Type> types;
    Values sources;
    for (const Value part : parts) {
      types.push_back(part.type());
      sources.push_back(part.node().inputs[0]);
    }
    Concat(axis).infer(types);  // so that an error shows the caller's axes
    return transpose(concat(sources, static_cast<int>((*order)[axis])), *order);
  }
  return emit<Concat>(parts, axis).output();
}

bool is_concat(Value y) { return y.made_by<Concat>() != nullptr; }

Value stop_gradient(Value x) { return emit<StopGradient>({x}).output(); }

bool is_stop_gradient(Value y) { return y.made_by<StopGradient>() != nullptr; }

Value dim_value(Graph& graph, const Dim& dim, DType dtype) {
  if (dim.is_constant()) return scalar(graph, dim.value(), dtype);
  return graph.add(std::make_shared<DimValue>(dim, dtype), {}).output();
}

std::optional<Dim> dim_of(Value y) {
  const auto* op = y.made_by<DimValue>();
  return op != nullptr ? std::optional(op->dim()) : std::nullopt;
}

}  // namespace nntrainer
