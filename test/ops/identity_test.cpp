#include <gmock/gmock.h>

#include "layers/activation.h"
#include "ops/custom.h"
#include "ops/elementwise.h"
#include "ops/softmax.h"
#include "support/op_case.h"

namespace nntrainer::test {
namespace {

/// Adds `kNumber` to one float. All of these have one name.
template <int kNumber>
class Namesake final : public Op {
 public:
  std::string_view name() const override { return "namesake"; }
  std::vector<Type> infer(std::span<const Type> inputs) const override { return {inputs[0]}; }
  Kernel prepare(const Signature& /*signature*/) const override {
    return {[](const Call& call) { *call.out() = *call.in(0) + kNumber; }};
  }
};

class OpIdentity : public testing::Test {
 protected:
  Value doubled_by(const std::string& name) const {
    const auto forward = [](const CustomTensors& call) {
      *call.outputs[0].data() = 2 * *call.inputs[0].data();
    };
    return apply_custom({name, forward, {}}, {x_}, {x_.dims()})[0];
  }

  Graph graph_;
  Value x_ = input(graph_, "x", {DType::kF32, {1}});
};

TEST_F(OpIdentity, NodesAreSharedByTypeAndAttributes) {
  const Value one = emit<Namesake<1>>({x_}).output();
  EXPECT_EQ(one, emit<Namesake<1>>({x_}).output());
  EXPECT_NE(one, emit<Namesake<2>>({x_}).output());
  EXPECT_NE(one.made_by<Namesake<1>>(), nullptr);
  EXPECT_EQ(one.made_by<Namesake<2>>(), nullptr);
  EXPECT_NE(softmax(x_), log_softmax(x_));
  EXPECT_NE(sin(x_), cos(x_));
}

TEST_F(OpIdentity, ACustomOpIsNotTakenForTheOpWhoseNameItHas) {
  const Program program{{x_}, {doubled_by("broadcast") + 1}};
  EXPECT_EQ(run_program(program, {Tensor::of({1}, {3})})[0], Tensor::of({1}, {7}));
  EXPECT_FALSE(logits_of("softmax", doubled_by("softmax")));
  EXPECT_EQ(logits_of("softmax", softmax(x_)), x_);
  EXPECT_FALSE(logits_of("softmax", log_softmax(x_)));
}

}  // namespace
}  // namespace nntrainer::test
