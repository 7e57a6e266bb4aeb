#include "compiler/passes/fuse_convolution_sums.h"

#include <utility>

#include "ops/elementwise.h"
#include "ops/image/convolution_op.h"

namespace nntrainer {

void fuse_convolution_sums(Schedule& schedule) {
  const Uses uses(schedule);
  for (Instruction& sum : schedule.instructions) {
    if (elementwise_function(*sum.op) != kernels::Function::kAdd) continue;
    ValueId addend = sum.inputs[0];
    ValueId result = sum.inputs[1];
    if (uses.writer[addend] > uses.writer[result]) std::swap(addend, result);
    if (uses.writer[result] == kNone || uses.readers[result].size() != 1 ||
        uses.is_result[result] || schedule.values[addend].type != schedule.values[result].type) {
      continue;
    }
    const Instruction& source = schedule.instructions[uses.writer[result]];
    const auto* op = source.as<Convolution>();
    if (op == nullptr || op->pass() == Convolution::Pass::kWeightGradient || !op->tail().plain())
      continue;
    Instruction fused{op->with_tail({.bias = op->tail().bias, .addend = true}), source.inputs,
                      sum.outputs, source.origin};
    fused.inputs.push_back(addend);
    sum = std::move(fused);
  }
}

}  // namespace nntrainer
