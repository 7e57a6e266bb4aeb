#include "runtime/executor.h"

#include "compiler/memory/arena.h"

namespace nntrainer {

void Executor::run(std::span<const Tensor> inputs, ThreadPool& pool, const RunOptions& options) {
  ensure(pool.threads() <= plan_.threads, "the plan has scratch for each thread");
  ensure(inputs.size() == plan_.schedule.inputs.size(), "a run gets each input of its program");
  check_inputs(inputs);
  for (const InputView& view : input_views_) {
    *view.tensor = inputs[view.input].view_bytes(0, view.type.shape, view.type.dtype);
  }
  const OwnFloatMode mode;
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
  profile_step(position, call, *options.profile);
}

}  // namespace nntrainer
