#include "compiler/passes/fold_batch_norms.h"

#include "ops/image/batch_norm_ops.h"
#include "ops/image/convolution_op.h"

namespace nntrainer {
namespace {

/// The convolution whose result only this normalisation reads, or null.
const Instruction* foldable_source(const Schedule& schedule, const Uses& uses,
                                   const Instruction& norm) {
  if (norm.as<Normalize>() == nullptr || norm.as<Normalize>()->own_statistics()) return nullptr;
  const ValueId x = norm.inputs[0];
  if (uses.writer[x] == kNone || uses.readers[x].size() != 1 || uses.is_result[x]) return nullptr;
  const Instruction& source = schedule.instructions[uses.writer[x]];
  const auto* op = source.as<Convolution>();
  const bool suits =
      op != nullptr && op->pass() != Convolution::Pass::kWeightGradient && op->tail().plain();
  return suits ? &source : nullptr;
}

ValueId add_zeros(Schedule& schedule, const BoundType& type) {
  const ValueId zeros = schedule.add_value(type);
  schedule.values[zeros].home = Home::kConstant;
  schedule.values[zeros].constant = std::make_shared<const Tensor>(Tensor::zeros(type.shape));
  return zeros;
}

}  // namespace

void fold_batch_norms(Schedule& schedule) {
  const Uses uses(schedule);
  std::vector<Instruction> result;
  for (const Instruction& norm : schedule.instructions) {
    const Instruction* source = foldable_source(schedule, uses, norm);
    if (source == nullptr) {
      result.push_back(norm);
      continue;
    }
    // The new bias is what the normalisation makes of the old one.
    const Convolution& convolution = *source->as<Convolution>();
    const std::vector<ValueId>& in = norm.inputs;
    const BoundType vector = schedule.values[in[1]].type;
    const ValueId old_bias =
        convolution.tail().bias ? source->inputs[2] : add_zeros(schedule, vector);
    const ValueId bias = schedule.add_value(vector);
    result.push_back({std::make_shared<const Normalize>(false, kernels::Clamp{}),
                      {old_bias, in[1], in[2], in[3]},
                      {bias},
                      norm.origin});

    const bool residual = norm.as<Normalize>()->has_residual(in.size());
    result.push_back({convolution.with_tail({true, true, residual, norm.as<Normalize>()->clamp()}),
                      {source->inputs[0], source->inputs[1], bias, in[2]},
                      norm.outputs,
                      source->origin});
    if (residual) result.back().inputs.push_back(in.back());
  }
  schedule.instructions = std::move(result);
}

}  // namespace nntrainer
