#include "compiler/plan/schedule.h"

#include <algorithm>
#include <numeric>

namespace nntrainer {

namespace {

/// Stands for any chain of views.
class View final : public Op {
 public:
  std::string_view name() const override { return "view"; }
  std::vector<Type> infer(std::span<const Type> inputs) const override { return {inputs[0]}; }
  bool is_view(const Signature& /*signature*/) const override { return true; }
  Kernel prepare(const Signature& /*signature*/) const override { return {}; }
};

}  // namespace

void ScheduledValue::become(const Leaf& leaf) {
  home = leaf.home();
  name = leaf.id();
  if (home == Home::kConstant) constant = std::make_shared<const Tensor>(leaf.constant());
}

ValueId Schedule::add_value(BoundType type, const Dims* dims) {
  values.push_back({.type = type, .dims = dims});
  return static_cast<ValueId>(values.size()) - 1;
}

ValueId Schedule::add_view(ValueId whole, ValueId like, const Origin& origin) {
  static const auto kView = std::make_shared<const View>();
  instructions.push_back({kView, {whole}, {add_value_like(values[like])}, origin, true});
  return instructions.back().outputs[0];
}

Signature Schedule::signature(const Instruction& instruction) const {
  Signature signature{{}, {}, bindings, frugal, narrow};
  signature.inputs.reserve(instruction.inputs.size());
  signature.outputs.reserve(instruction.outputs.size());
  for (const ValueId id : instruction.inputs) signature.inputs.push_back(values[id].type);
  for (const ValueId id : instruction.outputs) signature.outputs.push_back(values[id].type);
  return signature;
}

std::vector<ValueId> Schedule::results() const {
  std::vector<ValueId> results = outputs;
  for (const ScheduledUpdate& update : updates) results.push_back(update.value);
  if (guard != kNone) results.push_back(guard);
  return results;
}

Schedule lower(const Program& program, const Bindings& bindings) {
  Values roots = program.outputs;
  roots.insert(roots.end(), program.inputs.begin(), program.inputs.end());
  for (const Update& update : program.updates)
    roots.insert(roots.end(), {update.state, update.value});
  if (program.guard) roots.push_back(program.guard);
  ensure(!roots.empty(), "a program has a result");

  Schedule schedule;
  schedule.bindings = bindings;
  ValueTable<ValueId> ids(roots.front().graph());
  ValueTable<bool> given(roots.front().graph());
  for (const Value x : program.inputs) given[x] = x.made_by<Leaf>() == nullptr;
  const std::vector<const Node*> nodes = reachable_nodes(roots);
  schedule.values.reserve(nodes.size() * 3 / 2);
  schedule.instructions.reserve(nodes.size());
  for (const Node* node : nodes) {
    Instruction instruction{node->op, {}, {}, node->origin};
    for (const Value x : node->inputs) instruction.inputs.push_back(ids[x]);
    for (const Value y : node->outputs()) {
      ids[y] = schedule.add_value({y.dtype(), bind_dims(y.dims(), bindings)}, &y.dims());
      instruction.outputs.push_back(ids[y]);
      if (!given[y]) continue;
      ids[y] = schedule.add_value_like(schedule.values.back());
      schedule.values.back().home = Home::kInput;
    }
    if (const auto* leaf = instruction.as<Leaf>()) {
      schedule.values.back().become(*leaf);
    } else {
      instruction.view = instruction.op->is_view(schedule.signature(instruction));
      schedule.instructions.push_back(std::move(instruction));
    }
  }

  for (const Value x : program.inputs) schedule.inputs.push_back(ids[x]);
  for (const Value y : program.outputs) schedule.outputs.push_back(ids[y]);
  for (const Update& update : program.updates) {
    ensure(update.state.type() == update.value.type(), "an update keeps its state's type");
    if (update.state != update.value)
      schedule.updates.push_back({ids[update.state], ids[update.value]});
  }
  if (program.guard) schedule.guard = ids[program.guard];
  remove_dead_instructions(schedule);
  return schedule;
}

Uses::Uses(const Schedule& schedule)
    : writer(schedule.values.size(), kNone),
      readers(schedule.values.size()),
      is_result(schedule.values.size()),
      root(schedule.values.size()),
      last_read(schedule.values.size(), kNone) {
  std::iota(root.begin(), root.end(), 0);
  int position = 0;
  for (const Instruction& instruction : schedule.instructions) {
    for (const ValueId x : instruction.inputs) {
      readers[x].push_back(position);
      if (!instruction.view) last_read[root[x]] = position;
    }
    for (const ValueId y : instruction.outputs) writer[y] = position;
    if (instruction.view) root[instruction.outputs[0]] = root[instruction.inputs[0]];
    ++position;
  }
  for (const ValueId id : schedule.results()) is_result[id] = true;
}

void remove_dead_instructions(Schedule& schedule) {
  std::vector<bool> needed(schedule.values.size());
  for (const ValueId id : schedule.results()) needed[id] = true;
  for (size_t position = schedule.instructions.size(); position-- > 0;) {
    Instruction& instruction = schedule.instructions[position];
    if (std::none_of(instruction.outputs.begin(), instruction.outputs.end(),
                     [&](ValueId y) { return needed[y]; })) {
      instruction.op = nullptr;
    }
    if (instruction.op == nullptr) continue;
    for (const ValueId x : instruction.inputs) needed[x] = true;
  }
  std::erase_if(schedule.instructions, [](const Instruction& i) { return i.op == nullptr; });
}

}  // namespace nntrainer
