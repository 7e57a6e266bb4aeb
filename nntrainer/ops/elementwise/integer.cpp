#include "ops/integer.h"

#include <cmath>

#include "graph/op.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

/// Over the last axes, from `first` on.
class Accumulate final : public Op {
 public:
  Accumulate(int first, kernels::Accumulation kind) : first_(first), kind_(kind) {}
  kernels::Accumulation kind() const { return kind_; }
  std::string_view name() const override { return "accumulate"; }
  std::string attributes() const override { return cat(first_, " ", static_cast<int>(kind_)); }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    ensure(inputs[0].dtype == DType::kI64, "only i64 is accumulated");
    Type type = inputs[0];
    for (int axis = first_; axis < type.rank(); ++axis) type.dims[axis] = 1;
    return {type};
  }
  Kernel prepare(const Signature& signature) const override {
    const Shape& x = signature.in(0);
    const auto run = [kind = kind_, rows = x.count(0, first_),
                      length = x.count(first_, x.rank())](const Call& call) {
      for (int64_t row = 0; row < rows; ++row) {
        call.out<int64_t>()[row] =
            kernels::accumulate(kind, call.in<int64_t>(0) + row * length, length);
      }
    };
    return {run, {}, x.count()};
  }

 private:
  int first_;
  kernels::Accumulation kind_;
};

class IntegerPower final : public Op {
 public:
  std::string_view name() const override { return "integer_power"; }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    ensure(inputs[0].dtype == DType::kI64, "the base is i64");
    require_float32(name(), inputs.subspan(1));
    return {inputs[0]};
  }
  Kernel prepare(const Signature& signature) const override {
    return {[count = signature.out().count()](const Call& call) {
      for (int64_t i = 0; i < count; ++i) {
        const int64_t base = call.in<int64_t>(0)[i];
        const float exponent = call.in(1)[i];
        const double power = std::pow(static_cast<double>(base), static_cast<double>(exponent));
        if (!(std::abs(power) < 0x1p63))
          throw invalid("Pow of ", base, " and ", exponent, " is no integer of 64 bits");
        call.out<int64_t>()[i] = static_cast<int64_t>(power);
      }
    }};
  }
};

}  // namespace

Value accumulate(Value x, const Axes& axes, kernels::Accumulation kind) {
  std::array<bool, kMaxRank> listed{};
  for (const int64_t axis : axes) listed[resolve_axis(axis, x.rank())] = true;
  Axes order;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!listed[axis]) order.push_back(axis);
  }
  const int first = order.rank();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (listed[axis]) order.push_back(axis);
  }
  return transpose(emit<Accumulate>({transpose(x, order)}, first, kind).output(),
                   inverse_permutation(order));
}

std::optional<kernels::Accumulation> accumulation_of(Value y) {
  const auto* op = y.made_by<Accumulate>();
  return op != nullptr ? std::optional(op->kind()) : std::nullopt;
}

Value integer_power(Value base, Value exponent) {
  const Dims dims = broadcast_dims("pow", base.dims(), exponent.dims());
  return emit<IntegerPower>({broadcast_to(base, dims), broadcast_to(exponent, dims)}).output();
}

bool is_integer_power(Value y) { return y.made_by<IntegerPower>() != nullptr; }

}  // namespace nntrainer
