#include "ops/image/batch_norm_fusion.h"

#include "ops/elementwise.h"
#include "ops/image/batch_norm_ops.h"

namespace nntrainer {

namespace {

/// Absent unless the node is x sigmoid(x).
Value swish_operand(const Node& node) {
  if (elementwise_function(*node.op) != kernels::Function::kMultiply) return {};
  for (const int side : {0, 1}) {
    const Node& gate = node.inputs[1 - side].node();
    if (elementwise_function(*gate.op) == kernels::Function::kSigmoid &&
        gate.inputs[0] == node.inputs[side])
      return node.inputs[side];
  }
  return {};
}

}  // namespace

Values fuse_batch_norm_tail(const Node& node, const HasOneReader& has_one_reader) {
  const auto unclamped = [&](Value x) {
    const auto* op = x.made_by<Normalize>();
    return op != nullptr && !op->clamp().active() && has_one_reader(x) ? op : nullptr;
  };
  if (const auto clamp = clamp_of(node.output())) {
    const auto* op = unclamped(node.inputs[0]);
    if (op == nullptr) return {};
    return emit<Normalize>(node.inputs[0].node().inputs, op->own_statistics(), *clamp).outputs();
  }
  if (const Value x = swish_operand(node)) {
    const auto* op = x.made_by<Normalize>();
    const bool suits = op != nullptr && op->own_statistics() && !op->clamp().active() &&
                       !op->has_residual(x.node().inputs.size());
    return suits
               ? emit<Normalize>(x.node().inputs, true, kernels::Clamp{.is_swish = true}).outputs()
               : Values();
  }
  if (elementwise_function(*node.op) != kernels::Function::kAdd) return {};
  for (const int side : {0, 1}) {
    const Value x = node.inputs[side];
    const Value residual = node.inputs[1 - side];
    const auto* op = unclamped(x);
    Values inputs = x.node().inputs;
    if (op == nullptr || op->has_residual(inputs.size()) || residual.type() != x.type()) continue;
    inputs.push_back(residual);
    return node.graph->add(x.node().op, inputs).outputs();
  }
  return {};
}

}  // namespace nntrainer
