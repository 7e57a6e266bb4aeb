#include "compiler/memory/verify.h"

#include <map>

#include "compiler/memory/arena.h"

namespace nntrainer {
namespace {

/// Tracks which values are intact. States get addresses above the arena's.
class Replay {
 public:
  explicit Replay(const Plan& plan)
      : plan_(plan), values_(plan.schedule.values), intact_(values_.size()) {
    for (size_t id = 0; id < values_.size(); ++id) intact_[id] = values_[id].home != Home::kArena;
    for (const ScheduledUpdate& update : plan.schedule.updates) {
      intact_[update.value] = false;
      const Range range{next_state_address_, values_[update.state].type.bytes()};
      next_state_address_ += range.bytes;
      state_addresses_[values_[update.state].name] = range.offset;
      write(range, update.state);
    }
  }

  void run(int position) {
    const Instruction& instruction = plan_.schedule.instructions[position];
    const Step& step = plan_.steps[position];
    if (!step.kernel.run) return;
    if (const int64_t bytes = scratch_bytes(step.kernel.scratch, plan_.threads); bytes > 0) {
      scratch_ = in_arena(step.scratch_buffer, bytes);
      write(scratch_, kNone);
    } else {
      scratch_ = {};
    }
    for (const ValueId x : instruction.inputs) read(x);
    for (size_t output = 0; output < instruction.outputs.size(); ++output) {
      write_output(instruction, static_cast<int>(output));
    }
    for (const ValueId y : instruction.outputs) read(y);
  }

  void read(ValueId id) const {
    ensure(intact_[plan_.root[id]], "a value is intact when it is read");
  }

 private:
  struct Range {
    int64_t offset = 0;
    int64_t bytes = 0;

    bool overlaps(const Range& other) const {
      return bytes > 0 && other.bytes > 0 && offset < other.offset + other.bytes &&
             other.offset < offset + bytes;
    }
  };

  Range in_arena(int buffer, int64_t bytes) const {
    const int64_t offset = plan_.buffers.at(buffer).offset;
    ensure(offset >= 0 && offset % kAlignment == 0 && offset + bytes <= plan_.arena_bytes,
           "a buffer is aligned and inside the arena");
    return {offset, bytes};
  }

  /// Empty for what no step writes.
  Range range_of(ValueId id) const {
    const ScheduledValue& value = values_[plan_.root[id]];
    if (value.home == Home::kArena)
      return in_arena(plan_.buffer_of[plan_.root[id]], value.type.bytes());
    const auto address = state_addresses_.find(value.name);
    if (value.home != Home::kState || address == state_addresses_.end()) return {};
    return {address->second, value.type.bytes()};
  }

  void write_output(const Instruction& instruction, int output) {
    const ValueId y = instruction.outputs[output];
    const Range range = range_of(y);
    ensure(!range.overlaps(scratch_), "an output is clear of its kernel's scratch");
    ensure(values_[y].home != Home::kState || plan_.schedule.guard == kNone || guard_ran_,
           "no state changes before the guard");
    for (size_t k = 0; k < instruction.inputs.size(); ++k) {
      const Range source = range_of(instruction.inputs[k]);
      ensure(!range.overlaps(source) ||
                 (range.offset == source.offset && range.bytes == source.bytes &&
                  instruction.op->can_overwrite(static_cast<int>(k), output)),
             "an output overlaps an input only where the op allows");
    }
    write(range, y);
    guard_ran_ = guard_ran_ || y == plan_.schedule.guard;
  }

  void write(const Range& range, ValueId id) {
    if (id != kNone) intact_[id] = true;
    if (range.bytes == 0) return;
    auto held = holders_.lower_bound(range.offset + range.bytes);
    while (held != holders_.begin() && std::prev(held)->second.first.overlaps(range)) {
      intact_[std::prev(held)->second.second] = false;
      holders_.erase(std::prev(held));
    }
    if (id != kNone) holders_.emplace(range.offset, std::pair(range, id));
  }

  const Plan& plan_;
  const std::vector<ScheduledValue>& values_;
  std::vector<bool> intact_;
  std::map<int64_t, std::pair<Range, ValueId>> holders_;  // disjoint, by offset
  std::map<std::string, int64_t> state_addresses_;
  int64_t next_state_address_ = plan_.arena_bytes;
  Range scratch_;
  bool guard_ran_ = false;
};

}  // namespace

void verify(const Plan& plan) {
  Replay replay(plan);
  for (size_t position = 0; position < plan.steps.size(); ++position)
    replay.run(static_cast<int>(position));
  for (const ValueId id : plan.schedule.outputs) replay.read(id);
  for (const ScheduledUpdate& update : plan.schedule.updates) replay.read(update.value);
}

}  // namespace nntrainer
