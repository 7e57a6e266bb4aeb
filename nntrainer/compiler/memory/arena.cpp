#include "compiler/memory/arena.h"

#include <algorithm>

namespace nntrainer {
namespace {

int add_buffer(Plan& plan, int64_t bytes, int step) {
  plan.buffers.push_back({round_up(bytes, kAlignment), step, step});
  return static_cast<int>(plan.buffers.size()) - 1;
}

/// The buffer of an input that dies at `step` and that `output` may overwrite, or kNone.
int overwritable_buffer(const Plan& plan, int step, int output) {
  const Instruction& instruction = plan.schedule.instructions[step];
  const auto bytes = [&](ValueId id) { return plan.schedule.values[id].type.bytes(); };
  const auto taken = [&](int buffer) {
    return std::any_of(instruction.outputs.begin(), instruction.outputs.end(),
                       [&](ValueId y) { return plan.buffer_of[y] == buffer; });
  };
  for (const ValueId x : instruction.inputs) {
    const int buffer = plan.buffer_of[plan.root[x]];
    if (buffer == kNone || plan.buffers[buffer].last != step || taken(buffer) ||
        bytes(x) != bytes(instruction.outputs[output])) {
      continue;
    }
    bool allowed = true;
    for (size_t k = 0; k < instruction.inputs.size(); ++k) {
      if (plan.root[instruction.inputs[k]] != plan.root[x]) continue;
      allowed = allowed && instruction.op->can_overwrite(static_cast<int>(k), output);
    }
    if (allowed) return buffer;
  }
  return kNone;
}

}  // namespace

void assign_buffers(Plan& plan, bool in_place) {
  const Schedule& schedule = plan.schedule;
  const int steps = static_cast<int>(plan.steps.size());
  Uses uses(schedule);
  for (const ValueId id : schedule.outputs) uses.last_read[uses.root[id]] = steps;
  plan.root = uses.root;
  plan.buffer_of.assign(schedule.values.size(), kNone);
  plan.buffers.clear();

  for (int step = 0; step < steps; ++step) {
    const std::vector<ValueId>& outputs = schedule.instructions[step].outputs;
    for (size_t k = 0; k < outputs.size(); ++k) {
      const ValueId y = outputs[k];
      if (plan.root[y] != y || schedule.values[y].home != Home::kArena) continue;
      int buffer = in_place ? overwritable_buffer(plan, step, static_cast<int>(k)) : kNone;
      if (buffer == kNone) buffer = add_buffer(plan, schedule.values[y].type.bytes(), step);
      plan.buffer_of[y] = buffer;
      plan.buffers[buffer].last = std::max(step, uses.last_read[y]);
    }
    const int64_t scratch = scratch_bytes(plan.steps[step].kernel.scratch, plan.threads);
    if (scratch > 0) plan.steps[step].scratch_buffer = add_buffer(plan, scratch, step);
  }
}

int64_t place_buffers(std::span<Buffer> buffers) {
  // Largest first, each in the lowest gap that the buffers living with it leave.
  std::vector<Buffer*> order;
  for (Buffer& buffer : buffers) order.push_back(&buffer);
  std::stable_sort(order.begin(), order.end(),
                   [](Buffer* a, Buffer* b) { return a->bytes > b->bytes; });
  std::vector<Buffer> placed;  // by offset
  int64_t total = 0;
  for (Buffer* buffer : order) {
    const auto [bytes, first, last, unplaced] = *buffer;
    int64_t offset = 0;
    for (const Buffer& other : placed) {
      if (other.offset >= offset + bytes) break;
      if (other.last >= first && other.first <= last)
        offset = std::max(offset, other.offset + other.bytes);
    }
    buffer->offset = offset;
    placed.insert(std::partition_point(placed.begin(), placed.end(),
                                       [&](const Buffer& other) { return other.offset <= offset; }),
                  *buffer);
    total = std::max(total, offset + bytes);
  }
  return total;
}

}  // namespace nntrainer
