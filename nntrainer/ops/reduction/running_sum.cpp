#include "ops/running_sum.h"

#include "graph/op.h"

namespace nntrainer {
namespace {

class RunningSum final : public Op {
 public:
  RunningSum(const RunningSumCall& call, bool along_batch)
      : call_(call), along_batch_(along_batch) {}
  const RunningSumCall& call() const { return call_; }
  std::string_view name() const override { return "running_sum"; }
  std::string attributes() const override {
    return cat(call_.axis, " ", int{call_.kind.exclusive}, int{call_.kind.reverse});
  }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    if (inputs[0].dtype != DType::kI64) require_float32(name(), inputs);
    return {inputs[0]};
  }
  Values gradient(const Backward& b) const override {
    return {running_sum(b.dy(), call_.axis, {call_.kind.exclusive, !call_.kind.reverse})};
  }
  bool mixes_samples() const override { return along_batch_; }
  Kernel prepare(const Signature& signature) const override {
    const Shape& x = signature.in(0);
    const kernels::Reduction shape{x.count(0, call_.axis), x[call_.axis],
                                   x.count(call_.axis + 1, x.rank())};
    const auto run = [kind = call_.kind, shape](const Call& call) {
      if (call.inputs[0].dtype() == DType::kF32)
        return kernels::running_sum(kind, shape, call.in(0), call.out());
      kernels::running_sum(kind, shape, reinterpret_cast<const uint64_t*>(call.inputs[0].raw()),
                           reinterpret_cast<uint64_t*>(call.outputs[0].raw()));
    };
    return {run, {}, x.count()};
  }

 private:
  RunningSumCall call_;
  bool along_batch_;
};

}  // namespace

Value running_sum(Value x, int axis, const kernels::RunningSum& kind) {
  return emit<RunningSum>({x}, RunningSumCall{resolve_axis(axis, x.rank()), kind},
                          x.dim(axis).depends_on(kBatchSymbol))
      .output();
}

std::optional<RunningSumCall> running_sum_call(Value y) {
  const auto* op = y.made_by<RunningSum>();
  return op != nullptr ? std::optional(op->call()) : std::nullopt;
}

}  // namespace nntrainer
