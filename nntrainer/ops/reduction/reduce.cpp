#include "ops/reduce.h"

#include "graph/op.h"
#include "kernels/reduction/reduce.h"
#include "ops/elementwise.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

/// Over the neighbouring axes [first, end).
class Sum final : public Op {
 public:
  Sum(int first, int end) : first_(first), end_(end) {}
  std::string_view name() const override { return "sum"; }
  std::string attributes() const override { return cat(first_, " ", end_); }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    Type type = inputs[0];
    for (int axis = first_; axis < end_; ++axis) type.dims[axis] = 1;
    return {type};
  }
  Values gradient(const Backward& b) const override { return {broadcast_to(b.dy(), b.x().dims())}; }
  Kernel prepare(const Signature& signature) const override {
    const Shape& x = signature.in(0);
    const kernels::Reduction shape{x.count(0, first_), x.count(first_, end_),
                                   x.count(end_, x.rank())};
    return {
        [shape](const Call& call) { kernels::sum(shape, call.in(0), call.out(), call.workspace); },
        kernels::sum_scratch(shape), x.count()};
  }

 private:
  int first_;
  int end_;
};

}  // namespace

Value sum(Value x, const Axes& axes) {
  if (const auto order = transpose_order(x); order && x.graph().simplifies()) {
    Axes source_axes;
    for (const int64_t axis : axes) source_axes.push_back((*order)[resolve_axis(axis, x.rank())]);
    return transpose(sum(x.node().inputs[0], source_axes), *order);
  }
  std::array<bool, kMaxRank> listed{};
  for (const int64_t axis : axes) listed[resolve_axis(axis, x.rank())] = true;
  for (int end = x.rank(); end > 0; --end) {
    if (!listed[end - 1] || x.dim(end - 1) == 1) continue;
    int first = end - 1;
    while (first > 0 && (listed[first - 1] || x.dim(first - 1) == 1)) --first;
    x = emit<Sum>({x}, first, end).output();
  }
  return x;
}

Value mean(Value x, const Axes& axes) {
  const Value total = sum(x, axes);
  Dim count = 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (total.dim(axis) != x.dim(axis)) count = count * x.dim(axis);
  }
  return total / dim_value(x.graph(), count);
}

Value sum_all(Value x) { return sum_to(x, {}); }

Value mean_all(Value x) { return sum_all(x) / dim_value(x.graph(), product(x.dims())); }

Value sum_to(Value x, const Dims& dims) {
  const int added = x.rank() - static_cast<int>(dims.size());
  Axes axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis < added || dims[axis - added] == 1) axes.push_back(axis);
  }
  return reshape(sum(x, axes), dims);
}

bool is_sum(Value y) { return y.made_by<Sum>() != nullptr; }

}  // namespace nntrainer
