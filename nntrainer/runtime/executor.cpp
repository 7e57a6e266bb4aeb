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

void Executor::run(std::span<const Tensor> inputs, ThreadPool& pool, const RunOptions& options) {
  ensure(pool.threads() <= plan_.threads, "the plan has scratch for each thread");
  ensure(inputs.size() == plan_.schedule.inputs.size(), "a run gets each input of its program");
  check_inputs(inputs);
  for (const InputView& view : input_views_) {
    *view.tensor = inputs[view.input].view_bytes(0, view.type.shape, view.type.dtype);
  }
  const FlushSubnormals flush;
  std::span<const Tensor> operands = operands_;
  for (int position = 0; position < static_cast<int>(plan_.steps.size()); ++position) {
    if (!plan_.steps[position].kernel.run) continue;
    const Instruction& instruction = plan_.schedule.instructions[position];
    const size_t count = instruction.inputs.size() + instruction.outputs.size();
    if (options.poison) poison(&Buffer::first, position);
    if (position == first_update_ && options.changed_state != nullptr)
      *options.changed_state = true;
    try {
      run_step(position, operands.first(count), pool, options);
    } catch (const Error& error) {
      throw error.at(place_of(instruction.origin));
    }
    if (options.poison) poison(&Buffer::last, position);
    operands = operands.subspan(count);
  }
}

void Executor::check_inputs(std::span<const Tensor> inputs) const {
  const Schedule& schedule = plan_.schedule;
  for (size_t k = 0; k < inputs.size(); ++k) {
    const ScheduledValue& wanted = schedule.values[schedule.inputs[k]];
    if (inputs[k].empty() || BoundType{inputs[k].dtype(), inputs[k].shape()} != wanted.type) {
      throw invalid(wanted.name, " got ", inputs[k].dtype(), " ", inputs[k].shape(), ", but takes ",
                    wanted.type.dtype, " ", wanted.type.shape);
    }
  }
}

void Executor::run_step(int position, std::span<const Tensor> operands, ThreadPool& pool,
                        const RunOptions& options) {
  const Step& step = plan_.steps[position];
  const size_t inputs = plan_.schedule.instructions[position].inputs.size();
  Call call{operands.first(inputs), operands.subspan(inputs), {pool}, options.first_sample};
  if (step.scratch_buffer != kNone) {
    std::byte* scratch = arena_.raw() + plan_.buffers[step.scratch_buffer].offset;
    call.workspace.shared_scratch = scratch;
    call.workspace.thread_scratch = scratch + scratch_bytes(step.kernel.scratch, 0);
    call.workspace.thread_stride = thread_stride(step.kernel.scratch);
  }
  if (options.profile == nullptr) return step.kernel.run(call);
  const auto start = std::chrono::steady_clock::now();
  step.kernel.run(call);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  const Instruction& instruction = plan_.schedule.instructions[position];
  Profile::Totals& totals = options.profile->kernels[{
      instruction.origin.layer, instruction.origin.phase, std::string(instruction.op->name())}];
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
