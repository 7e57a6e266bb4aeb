// The parts of an executor that an ordinary run never reaches.

#include "runtime/executor.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "compiler/memory/arena.h"
#include "compiler/plan/cost.h"

namespace nntrainer {

Executor::Executor(const Plan& plan, const Tensor& arena, const FindState& find_state)
    : plan_(plan), arena_(arena) {
  const Schedule& schedule = plan.schedule;
  ensure(static_cast<int64_t>(arena.bytes()) >= plan.arena_bytes, "the arena holds the plan");
  const auto bind = [&](ValueId id, Tensor& tensor) {
    const BoundType& type = schedule.values[id].type;
    const ValueId root = plan.root[id];
    const ScheduledValue& storage = schedule.values[root];
    if (storage.home == Home::kArena) {
      tensor = arena.view_bytes(plan.buffers[plan.buffer_of[root]].offset, type.shape, type.dtype);
    } else if (storage.home == Home::kInput) {
      const auto input = std::find(schedule.inputs.begin(), schedule.inputs.end(), root);
      ensure(input != schedule.inputs.end(), "a program lists the inputs that it reads");
      input_views_.push_back({&tensor, static_cast<int>(input - schedule.inputs.begin()), type});
    } else {
      const Tensor whole =
          storage.home == Home::kState ? find_state(storage.name, storage.type) : *storage.constant;
      ensure(BoundType{whole.dtype(), whole.shape()} == storage.type,
             "a state has its declared type");
      tensor = whole.view_bytes(0, type.shape, type.dtype);
    }
  };

  std::vector<ValueId> ids;
  for (size_t position = 0; position < plan.steps.size(); ++position) {
    if (!plan.steps[position].kernel.run) continue;
    const Instruction& instruction = schedule.instructions[position];
    ids.insert(ids.end(), instruction.inputs.begin(), instruction.inputs.end());
    ids.insert(ids.end(), instruction.outputs.begin(), instruction.outputs.end());
    if (first_update_ == kNone && std::ranges::any_of(instruction.outputs, [&](ValueId id) {
          return schedule.values[plan.root[id]].home == Home::kState;
        })) {
      first_update_ = static_cast<int>(position);
    }
  }
  operands_.resize(ids.size());
  for (size_t k = 0; k < ids.size(); ++k) bind(ids[k], operands_[k]);
  outputs_.resize(schedule.outputs.size());
  for (size_t k = 0; k < outputs_.size(); ++k) bind(schedule.outputs[k], outputs_[k]);
}

void Executor::profile_step(int position, const Call& call, Profile& profile) const {
  const Step& step = plan_.steps[position];
  const auto start = std::chrono::steady_clock::now();
  step.kernel.run(call);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  const Instruction& instruction = plan_.schedule.instructions[position];
  Profile::Totals& totals = profile.kernels[{instruction.origin.layer, instruction.origin.phase,
                                             std::string(instruction.op->name())}];
  totals.seconds += elapsed.count();
  totals.flops += static_cast<double>(step.kernel.flops);
  totals.bytes += static_cast<double>(bytes_moved(plan_.schedule, instruction));
}

void Executor::poison(int Buffer::* boundary, int position) {
  for (const Buffer& buffer : plan_.buffers) {
    if (buffer.*boundary == position) std::memset(arena_.raw() + buffer.offset, 0xff, buffer.bytes);
  }
}

}  // namespace nntrainer
