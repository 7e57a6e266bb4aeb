#include "ops/image/convolution_fusion.h"

#include "ops/elementwise.h"
#include "ops/elementwise/clamp.h"
#include "ops/image/convolution_op.h"

namespace nntrainer {

Values fuse_convolution_tail(const Node& node, const HasOneReader& has_one_reader) {
  const std::optional<kernels::Clamp> clamp = clamp_of(node.output());
  if (!clamp && elementwise_function(*node.op) != kernels::Function::kAdd) return {};
  for (int side = 0; side < (clamp ? 1 : 2); ++side) {
    const Value sum = node.inputs[side];
    const auto* op = sum.made_by<Convolution>();
    if (op == nullptr || op->tail().clamp.active() || !has_one_reader(sum)) continue;
    ConvolutionTail tail = op->tail();
    Values inputs = sum.node().inputs;
    if (clamp) {
      tail.clamp = *clamp;
    } else {
      inputs.push_back(node.inputs[1 - side]);
      if (tail.addend || inputs.back().type() != sum.type()) continue;
      tail.addend = true;
    }
    node.graph->set_origin(sum.node().origin);
    return node.graph->add(op->with_tail(tail), inputs).outputs();
  }
  return {};
}

}  // namespace nntrainer
