#include "ops/custom.h"

#include <cstring>

#include "graph/op.h"
#include "ops/elementwise.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

using Function = std::shared_ptr<const CustomFunction>;

/// Functions cannot be compared, so each use is an op of its own.
std::string identity(const Function& function) {
  return cat(reinterpret_cast<uintptr_t>(function.get()));
}

/// (inputs, outputs, output gradients) to (input gradients).
class CustomBackward final : public Op {
 public:
  CustomBackward(Function function, size_t inputs)
      : function_(std::move(function)), inputs_(inputs) {}
  std::string_view name() const override { return "custom_backward"; }
  std::string attributes() const override { return identity(function_); }
  bool mixes_samples() const override { return true; }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    const std::span<const Type> differentiated = inputs.first(inputs_);
    return {differentiated.begin(), differentiated.end()};
  }
  Kernel prepare(const Signature& signature) const override {
    return {[this, outputs = (signature.inputs.size() - inputs_) / 2](const Call& call) {
      for (const Tensor& gradient : call.outputs) std::memset(gradient.raw(), 0, gradient.bytes());
      function_->backward({call.inputs.first(inputs_), call.inputs.subspan(inputs_, outputs),
                           call.inputs.last(outputs), call.outputs});
    }};
  }

 private:
  Function function_;
  size_t inputs_;
};

class Custom final : public Op {
 public:
  Custom(Function function, std::vector<Dims> outputs)
      : function_(std::move(function)), outputs_(std::move(outputs)) {}
  std::string_view name() const override { return function_->name; }
  std::string attributes() const override { return identity(function_); }
  bool mixes_samples() const override { return true; }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    std::vector<Type> types;
    types.reserve(outputs_.size());
    for (const Dims& dims : outputs_) types.push_back({DType::kF32, dims});
    return types;
  }
  Values gradient(const Backward& b) const override {
    if (!function_->backward) return Op::gradient(b);
    Values operands = b.node.inputs;
    for (const Value y : b.node.outputs()) operands.push_back(y);
    for (const Value y : b.node.outputs()) {
      const Value dy = b.dy(y.index());
      operands.push_back(dy ? dy : broadcast_to(scalar_like(y, 0), y.dims()));
    }
    return emit<CustomBackward>(operands, function_, b.node.inputs.size()).outputs();
  }
  Kernel prepare(const Signature& /*signature*/) const override {
    return {[this](const Call& call) { function_->forward({call.inputs, call.outputs}); }};
  }

 private:
  Function function_;
  std::vector<Dims> outputs_;
};

}  // namespace

Values apply_custom(CustomFunction function, const Values& inputs, std::vector<Dims> output_dims) {
  if (!function.forward || inputs.empty() || output_dims.empty())
    throw invalid(function.name, " needs a forward function, an input and an output");
  const auto shared = std::make_shared<const CustomFunction>(std::move(function));
  return inputs.front()
      .graph()
      .add(std::make_shared<Custom>(shared, std::move(output_dims)), inputs)
      .outputs();
}

}  // namespace nntrainer
