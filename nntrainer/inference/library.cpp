#include "graph/rewrite.h"
#include "inference/banded_convolutions.h"
#include "inference/packed_convolution.h"
#include "inference/packed_product.h"
#include "model/inference.h"
#include "ops/elementwise/elementwise_op.h"

namespace nntrainer {
namespace {

Values with_packed_weights(std::span<const Value> roots, const Bindings& bindings,
                           const std::function<bool(Value)>& is_fixed, const KeepPacked& keep) {
  // Such as the scales of a normalisation, or filters that are stored as codes.
  const auto computed_once = [&](Value x) {
    return x.made_by<Elementwise>() != nullptr && is_fixed(x) ? keep(x) : x;
  };
  return rewrite(roots, [&](const Node& node, const HasOneReader& /*has_one_reader*/) -> Values {
    if (node.inputs.empty() || is_fixed(node.output())) return {};
    Value packed;
    if (node.inputs.size() >= 2 && is_fixed(node.inputs[1])) {
      packed = packed_product(node.output(), bindings, keep);
      if (!packed) packed = packed_convolution(node.output(), bindings, keep);
    }
    const Node& reader = packed ? packed.node() : node;
    Values inputs;
    for (const Value x : reader.inputs) inputs.push_back(computed_once(x));
    return node.graph->add(reader.op, inputs).outputs();
  });
}

}  // namespace
}  // namespace nntrainer

extern "C" const void* nntrainer_inference() {
  static constexpr nntrainer::InferenceLibrary kCalls{nntrainer::with_packed_weights,
                                                      nntrainer::join_in_bands};
  return &kCalls;
}
