#include "ops/gather.h"

#include <numeric>

#include "graph/op.h"
#include "ops/indexing/lookup.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

std::string spell(const GatherSettings& settings) {
  return cat(settings.axis, " ", int{settings.per_element}, " ", int{settings.wrap});
}

class ScatterAdd final : public Op {
 public:
  ScatterAdd(const GatherSettings& settings, Dims table)
      : settings_(settings), table_(std::move(table)) {}
  std::string_view name() const override { return "scatter_add"; }
  std::string attributes() const override { return cat(spell(settings_), " ", table_); }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs.first(1));
    return {{DType::kF32, table_}};
  }
  Kernel prepare(const Signature& signature) const override {
    const Lookup lookup(settings_, signature.out(), signature.in(1));
    return {[lookup](const Call& call) {
              kernels::scatter_add(lookup.shape(), lookup.positions(call), call.in(0), call.out(),
                                   call.workspace.pool);
            },
            lookup.scratch(), signature.in(0).count()};
  }

 private:
  GatherSettings settings_;
  Dims table_;
};

class Gather final : public Op {
 public:
  explicit Gather(const GatherSettings& settings) : settings_(settings) {}
  const GatherSettings& settings() const { return settings_; }
  std::string_view name() const override { return "gather"; }
  std::string attributes() const override { return spell(settings_); }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    const Type& indices = inputs[1];
    if (indices.dtype != DType::kF32 && indices.dtype != DType::kI32 &&
        indices.dtype != DType::kI64)
      throw invalid("gather needs indices of f32, i32 or i64, but got ", indices);
    if (settings_.per_element) return {{inputs[0].dtype, indices.dims}};
    Dims dims = inputs[0].dims;
    dims.insert(dims.erase(dims.begin() + settings_.axis), indices.dims.begin(),
                indices.dims.end());
    return {{inputs[0].dtype, dims}};
  }
  Values gradient(const Backward& b) const override {
    if (b.wanted[1]) {
      throw invalid(
          "no gradient passes through indices; set trainable = false on the layers that "
          "make them");
    }
    return {emit<ScatterAdd>({b.dy(), b.x(1)}, settings_, b.x().dims()).output()};
  }
  Kernel prepare(const Signature& signature) const override {
    const Lookup lookup(settings_, signature.in(0), signature.in(1));
    return {[lookup](const Call& call) {
              kernels::gather(lookup.shape(), lookup.positions(call),
                              size_of(call.inputs[0].dtype()), call.inputs[0].raw(),
                              call.outputs[0].raw(), call.workspace.pool);
            },
            lookup.scratch()};
  }

 private:
  GatherSettings settings_;
};

class Iota final : public Op {
 public:
  explicit Iota(Dim count) : count_(std::move(count)) {}
  std::string_view name() const override { return "iota"; }
  std::string attributes() const override { return cat(count_); }
  std::vector<Type> infer(std::span<const Type> /*inputs*/) const override {
    return {{DType::kI32, {count_}}};
  }
  Kernel prepare(const Signature& signature) const override {
    const int64_t count = signature.out().count();
    if (count > INT32_MAX) throw invalid("cannot number ", count, " positions in 32 bits");
    return {[count](const Call& call) {
      std::iota(call.out<int32_t>(), call.out<int32_t>() + count, 0);
    }};
  }

 private:
  Dim count_;
};

}  // namespace

Value gather(Value table, Value indices, int axis, bool wrap) {
  return emit<Gather>({table, indices},
                      GatherSettings{resolve_axis(axis, table.rank()), false, wrap})
      .output();
}

Value gather_elements(Value table, Value indices, int axis, bool wrap) {
  axis = resolve_axis(axis, table.rank());
  if (indices.rank() != table.rank())
    throw invalid("gather got the shapes ", table.dims(), " and ", indices.dims(),
                  "; their ranks must agree");
  Dims picked = table.dims();
  picked[axis] = indices.dim(axis);
  return emit<Gather>({table, broadcast_to(indices, picked)}, GatherSettings{axis, true, wrap})
      .output();
}

std::optional<GatherSettings> gather_settings(const Op& op) {
  const auto* gather = op.as<Gather>();
  return gather != nullptr ? std::optional(gather->settings()) : std::nullopt;
}

Value iota(Graph& graph, const Dim& count) {
  return graph.add(std::make_shared<Iota>(count), {}).output();
}

bool is_iota(Value y) { return y.made_by<Iota>() != nullptr; }

}  // namespace nntrainer
