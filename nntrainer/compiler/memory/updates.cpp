#include "compiler/memory/updates.h"

#include <algorithm>
#include <numeric>

namespace nntrainer {
namespace {

class Store final : public Op {
 public:
  std::string_view name() const override { return "store"; }
  std::vector<Type> infer(std::span<const Type> inputs) const override { return {inputs[0]}; }
  Kernel prepare(const Signature& /*signature*/) const override {
    return {[](const Call& call) { call.outputs[0].assign(call.inputs[0]); }};
  }
};

/// Stable: items with the same key keep their order.
template <typename Item>
void reorder(std::vector<Item>& items, const std::vector<int>& keys) {
  std::vector<int> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return keys[a] < keys[b]; });
  std::vector<Item> sorted;
  sorted.reserve(order.size());
  for (const int position : order) sorted.push_back(std::move(items[position]));
  items = std::move(sorted);
}

int guard_position(const Schedule& schedule, const Uses& uses) {
  return schedule.guard == kNone ? kNone : uses.writer[schedule.guard];
}

/// The instructions of the update phase that only others of their kind wait for.
std::vector<bool> find_movable(const Schedule& schedule, const Uses& uses) {
  std::vector<bool> movable(schedule.instructions.size());
  for (size_t position = movable.size(); position-- > 0;) {
    const Instruction& instruction = schedule.instructions[position];
    bool free = instruction.origin.phase == Phase::kUpdate;
    for (const ValueId y : instruction.outputs) {
      for (const int reader : uses.readers[y]) free = free && movable[reader];
    }
    movable[position] = free;
  }
  return movable;
}

bool can_write_in_place(const Schedule& schedule, const Uses& uses, const ScheduledUpdate& update) {
  const int position = uses.writer[update.value];
  if (schedule.values[update.value].home != Home::kArena ||
      uses.root[update.value] != update.value || position <= guard_position(schedule, uses) ||
      position < uses.last_read[update.state]) {
    return false;
  }
  const Instruction& writer = schedule.instructions[position];
  const auto output = std::find(writer.outputs.begin(), writer.outputs.end(), update.value) -
                      writer.outputs.begin();
  for (size_t k = 0; k < writer.inputs.size(); ++k) {
    if (uses.root[writer.inputs[k]] == update.state &&
        !writer.op->can_overwrite(static_cast<int>(k), static_cast<int>(output))) {
      return false;
    }
  }
  return true;
}

}  // namespace

void hoist_updates(Schedule& schedule) {
  const Uses uses(schedule);
  const int count = static_cast<int>(schedule.instructions.size());
  std::vector<ValueId> replaces(schedule.values.size(), kNone);
  for (const ScheduledUpdate& update : schedule.updates) replaces[update.value] = update.state;

  // An instruction that stays has the key 2 * position, and one that moves an odd key behind it.
  std::vector<int> keys(count);
  std::vector<int> last_reader_key(schedule.values.size(), 0);
  const auto settle = [&](int position, int key) {
    keys[position] = key;
    for (const ValueId x : schedule.instructions[position].inputs) {
      last_reader_key[uses.root[x]] = std::max(last_reader_key[uses.root[x]], key);
    }
  };
  const std::vector<bool> moves = find_movable(schedule, uses);
  for (int position = 0; position < count; ++position) {
    if (!moves[position]) settle(position, 2 * position);
  }
  for (int position = 0; position < count; ++position) {
    if (!moves[position]) continue;
    const Instruction& instruction = schedule.instructions[position];
    int key = std::max(0, 2 * guard_position(schedule, uses));
    for (const ValueId x : instruction.inputs) {
      if (uses.writer[x] != kNone) key = std::max(key, keys[uses.writer[x]]);
    }
    for (const ValueId y : instruction.outputs) {
      if (replaces[y] != kNone) key = std::max(key, last_reader_key[replaces[y]]);
    }
    settle(position, key | 1);
  }
  reorder(schedule.instructions, keys);
}

void store_updates(Plan& plan) {
  Schedule& schedule = plan.schedule;
  const Uses uses(schedule);
  const auto store = std::make_shared<const Store>();
  std::vector<int> keys(schedule.instructions.size());
  std::iota(keys.begin(), keys.end(), 0);
  std::vector<bool> is_output(schedule.values.size());
  for (const ValueId id : schedule.outputs) is_output[uses.root[id]] = true;

  for (ScheduledUpdate& update : schedule.updates) {
    ensure(uses.writer[uses.root[update.value]] != kNone, "a new state is computed, not a leaf");
    ensure(!is_output[update.state], "no output is a state's old value");
    if (!can_write_in_place(schedule, uses, update)) {
      const int writer = uses.writer[update.value];
      const ValueId copy = schedule.add_value_like(schedule.values[update.value]);
      schedule.instructions.push_back(
          {store,
           {update.value},
           {copy},
           {schedule.instructions[writer].origin.layer, Phase::kUpdate}});
      plan.steps.push_back({store->prepare({})});
      keys.push_back(
          std::max({writer, uses.last_read[update.state], guard_position(schedule, uses)}));
      update.value = copy;
    }
    schedule.values[update.value].home = Home::kState;
    schedule.values[update.value].name = schedule.values[update.state].name;
  }
  reorder(schedule.instructions, keys);
  reorder(plan.steps, keys);
}

}  // namespace nntrainer
