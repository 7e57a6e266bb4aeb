#include "compiler/memory/streaming.h"

#include <utility>

#include "ops/read.h"

namespace nntrainer {
namespace {

ValueId append(Schedule& schedule, Value y, const Origin& origin) {
  const ValueId id = schedule.add_value({y.dtype(), bind_dims(y.dims(), {})}, &y.dims());
  if (const auto* leaf = y.made_by<Leaf>()) {
    schedule.values[id].become(*leaf);
    return id;
  }
  Instruction instruction{y.node().op, {}, {id}, origin};
  for (const Value x : y.node().inputs) instruction.inputs.push_back(append(schedule, x, origin));
  instruction.view = instruction.op->is_view(schedule.signature(instruction));
  schedule.instructions.push_back(std::move(instruction));
  return id;
}

}  // namespace

void stream_states(Schedule& schedule, const Recipes& streamed) {
  if (streamed.empty()) return;
  const auto recipe_of = [&](ValueId id) {
    const auto found = streamed.find(schedule.values[id].name);
    return schedule.values[id].home == Home::kState && found != streamed.end() ? found->second
                                                                               : Value();
  };
  std::vector<ValueId> made(schedule.values.size(), kNone);
  const auto make = [&](ValueId& id, const Origin& origin) {
    const Value recipe = recipe_of(id);
    if (!recipe) return;
    if (made[id] == kNone) made[id] = append(schedule, recipe, origin);
    id = made[id];
  };
  for (Instruction& instruction : std::exchange(schedule.instructions, {})) {
    const Value table = instruction.inputs.empty() ? Value() : recipe_of(instruction.inputs[0]);
    if (auto lookup = table ? read_lookup(table, *instruction.op) : nullptr) {
      instruction.op = std::move(lookup);
      instruction.inputs.erase(instruction.inputs.begin());
    }
    for (ValueId& x : instruction.inputs) make(x, instruction.origin);
    schedule.instructions.push_back(std::move(instruction));
  }
  for (ValueId& y : schedule.outputs) make(y, {"", Phase::kUpdate});
}

}  // namespace nntrainer
