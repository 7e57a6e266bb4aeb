#include "runtime/run_now.h"

#include "compiler/memory/arena.h"

namespace nntrainer {

std::vector<Tensor> run_now(const Node& node, const std::vector<Tensor>& inputs) {
  Signature signature;
  std::vector<Type> types;
  for (const Tensor& x : inputs) {
    signature.inputs.push_back({x.dtype(), x.shape()});
    types.push_back({x.dtype(), to_dims(x.shape())});
  }
  for (const Type& y : node.op->infer(types))
    signature.outputs.push_back({y.dtype, bind_dims(y.dims, {})});
  if (node.op->is_view(signature)) return {inputs[0].reshaped(signature.out())};
  std::vector<Tensor> outputs;
  outputs.reserve(signature.outputs.size());
  for (const BoundType& y : signature.outputs)
    outputs.push_back(Tensor::uninitialized(y.shape, y.dtype));
  const Kernel kernel = node.op->prepare(signature);
  const Tensor scratch = Tensor::uninitialized({scratch_bytes(kernel.scratch, 1) + 1}, DType::kU8);
  ThreadPool pool(1);
  kernel.run(
      {inputs, outputs, {pool, scratch.raw(), scratch.raw() + scratch_bytes(kernel.scratch, 0)}});
  return outputs;
}

}  // namespace nntrainer
