#include "compiler/memory/arena.h"

#include <algorithm>
#include <bit>
#include <utility>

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

/// Ranges of bytes, in order, of which none touches another.
class Taken {
 public:
  void add(int64_t begin, int64_t end) {
    const auto first = std::ranges::lower_bound(ranges_, begin, {}, &Range::end);
    auto last = first;
    for (; last != ranges_.end() && last->begin <= end; ++last) {
      begin = std::min(begin, last->begin);
      end = std::max(end, last->end);
    }
    ranges_.insert(ranges_.erase(first, last), {begin, end});
  }

  /// The lowest room for `bytes` from `offset` on.
  int64_t room(int64_t offset, int64_t bytes) const {
    auto next = std::ranges::upper_bound(ranges_, offset, {}, &Range::end);
    for (; next != ranges_.end() && next->begin < offset + bytes; ++next) offset = next->end;
    return offset;
  }

 private:
  struct Range {
    int64_t begin, end;
  };

  std::vector<Range> ranges_;
};

/// Which bytes are taken when, as a binary tree over the steps. A lifetime is a few of its nodes,
/// so placing a buffer looks at those and the ones above, however many buffers live with it.
class Timeline {
 public:
  explicit Timeline(int steps)
      : leaves_(std::bit_ceil(static_cast<size_t>(steps))), nodes_(2 * leaves_) {}

  void place(Buffer& buffer) {
    rivals_.clear();
    joined_.clear();
    collect(buffer, 1, 0, leaves_);
    buffer.offset = 0;
    for (int64_t tried = -1; std::exchange(tried, buffer.offset) != buffer.offset;) {
      for (const Taken* taken : rivals_) buffer.offset = taken->room(buffer.offset, buffer.bytes);
    }
    for (Taken* taken : joined_) taken->add(buffer.offset, buffer.offset + buffer.bytes);
  }

 private:
  struct Node {
    Taken throughout;  // by buffers whose lifetimes have this node
    Taken at_times;    // by those, and those of the nodes below
  };

  void collect(const Buffer& buffer, size_t index, int64_t first, int64_t steps) {
    if (first > buffer.last || first + steps <= buffer.first) return;
    Node& node = nodes_[index];
    const bool is_covered = buffer.first <= first && first + steps <= buffer.last + 1;
    rivals_.push_back(is_covered ? &node.at_times : &node.throughout);
    joined_.push_back(&node.at_times);
    if (is_covered) return joined_.push_back(&node.throughout);
    collect(buffer, 2 * index, first, steps / 2);
    collect(buffer, 2 * index + 1, first + steps / 2, steps / 2);
  }

  int64_t leaves_;
  std::vector<Node> nodes_;
  std::vector<Taken*> rivals_, joined_;
};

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
  int steps = 1;
  for (const Buffer& buffer : buffers) steps = std::max(steps, buffer.last + 1);
  Timeline timeline(steps);
  int64_t total = 0;
  for (Buffer* buffer : order) {
    timeline.place(*buffer);
    total = std::max(total, buffer->offset + buffer->bytes);
  }
  return total;
}

}  // namespace nntrainer
