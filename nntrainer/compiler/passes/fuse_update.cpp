#include "compiler/passes/fuse_update.h"

#include "ops/matmul.h"
#include "ops/update.h"

namespace nntrainer {

void fuse_gradient_into_update(Schedule& schedule) {
  const Uses uses(schedule);
  for (Instruction& update : schedule.instructions) {
    const std::optional<UpdateRule> rule = update_rule(*update.op);
    if (!rule) continue;
    const ValueId gradient = update.inputs[1];
    if (uses.writer[gradient] == kNone || uses.readers[gradient].size() != 1 ||
        uses.is_result[gradient])
      continue;
    const Instruction& product = schedule.instructions[uses.writer[gradient]];
    const std::optional<MatmulSettings> settings = matmul_settings(*product.op);
    if (!settings || !settings->transpose_a || settings->transpose_b ||
        product.inputs.size() != 2 ||
        !suits_product_update(schedule.values[product.inputs[0]].type.shape,
                              schedule.values[product.inputs[1]].type.shape)) {
      continue;
    }
    update.op = product_update(*rule);
    update.inputs[1] = product.inputs[0];
    update.inputs.push_back(product.inputs[1]);
  }
}

}  // namespace nntrainer
