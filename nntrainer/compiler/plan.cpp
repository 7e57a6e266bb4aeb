#include "compiler/plan.h"

#include "compiler/arena.h"
#include "compiler/passes.h"
#include "compiler/updates.h"
#include "compiler/verify.h"

namespace nntrainer {

Plan compile(const Program& program, const Bindings& bindings, const CompileOptions& options) {
  Plan plan;
  plan.threads = options.threads;
  Schedule& schedule = plan.schedule;
  schedule = lower(program, bindings);
  if (options.optimize) {
    fuse_schedule(schedule);
    hoist_updates(schedule);
  }
  store_updates(schedule);
  for (const Instruction& instruction : schedule.instructions) {
    const Signature signature = schedule.signature(instruction);
    plan.steps.push_back(
        {instruction.op->is_view(signature) ? Kernel{} : instruction.op->prepare(signature)});
  }
  assign_buffers(plan, options.optimize);
  plan.arena_bytes = place_buffers(plan.buffers);
  verify(plan);
  return plan;
}

}  // namespace nntrainer
