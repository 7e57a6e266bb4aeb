#include "ops/guard.h"

#include <cstring>

#include "graph/op.h"

namespace nntrainer {
namespace {

class Guard final : public Op {
 public:
  explicit Guard(std::string message) : message_(std::move(message)) {}
  std::string_view name() const override { return "guard"; }
  std::string attributes() const override { return message_; }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    ensure(inputs[1].dtype == DType::kBool, "a guard's condition is boolean");
    return {inputs[0]};
  }
  Values gradient(const Backward& b) const override { return {b.dy()}; }
  bool can_overwrite(int input, int /*output*/) const override { return input == 0; }
  Kernel prepare(const Signature& /*signature*/) const override {
    return {[this](const Call& call) {
      const Tensor& condition = call.inputs[1];
      if (std::memchr(condition.raw(), 0, condition.bytes()) != nullptr)
        throw Error(Code::kNotSupported, message_);
      std::memmove(call.outputs[0].raw(), call.inputs[0].raw(), call.inputs[0].bytes());
    }};
  }

 private:
  std::string message_;
};

}  // namespace

Value guarded(Value x, Value condition, const std::string& message) {
  return emit<Guard>({x, condition}, message).output();
}

bool is_guarded(Value y) { return y.made_by<Guard>() != nullptr; }

}  // namespace nntrainer
