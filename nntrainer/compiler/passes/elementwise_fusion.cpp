#include "compiler/passes/elementwise_fusion.h"

#include <algorithm>
#include <map>

#include "ops/elementwise/elementwise_op.h"

namespace nntrainer {
namespace {

using kernels::Formula;

// In the units of `Formula::cost`.
constexpr int kTrivialCost = 2;      // less than storing the result and loading it again
constexpr int kRepeatableCost = 16;  // for each fused instruction: about one trip through memory

bool contains(const std::vector<ValueId>& ids, ValueId id) {
  return std::find(ids.begin(), ids.end(), id) != ids.end();
}

/// The distinct ones among `ids` that `known` lacks.
std::vector<ValueId> new_among(const std::vector<ValueId>& ids, const std::vector<ValueId>& known) {
  std::vector<ValueId> fresh;
  for (const ValueId id : ids) {
    if (!contains(known, id) && !contains(fresh, id)) fresh.push_back(id);
  }
  return fresh;
}

/// The instructions that are to become one.
struct Group {
  std::vector<int> members;     // positions, falling; the first writes the result
  std::vector<ValueId> inputs;  // distinct
  size_t terms = 0;
  int repeated_cost = 0;
};

class Fusion {
 public:
  explicit Fusion(Schedule& schedule)
      : schedule_(schedule),
        uses_(schedule),
        readers_(schedule.values.size()),
        stored_(uses_.is_result) {
    int others = 0;
    for (int position = 0; position < std::ssize(schedule.instructions); ++position) {
      const Instruction& instruction = schedule.instructions[position];
      const auto* op = instruction.as<Elementwise>();
      formulas_.push_back(op != nullptr ? &op->formula() : nullptr);
      if (op == nullptr && !instruction.view) ++others;
      stretch_.push_back(others);
      for (const ValueId x : new_among(instruction.inputs, {})) {
        ++readers_[x];
        if (op == nullptr) stored_[x] = true;
      }
    }
    for (const ValueId id : schedule.results()) {
      uses_.last_read[uses_.root[id]] = static_cast<int>(formulas_.size());
    }
  }

  void run() {
    for (int position = static_cast<int>(formulas_.size()) - 1; position >= 0; --position) {
      Instruction& instruction = schedule_.instructions[position];
      if (formulas_[position] == nullptr || is_dead(instruction.outputs[0])) continue;
      const Group group = grow(position);
      if (group.members.size() == 1) continue;
      instruction.op = std::make_shared<const Elementwise>(formula_of(group));
      instruction.inputs = group.inputs;
    }
  }

 private:
  const Instruction& at(int position) const { return schedule_.instructions[position]; }
  int64_t bytes(ValueId id) const { return schedule_.values[id].type.bytes(); }
  int64_t count(ValueId id) const { return schedule_.values[id].type.shape.count(); }
  bool is_dead(ValueId id) const { return readers_[id] == 0 && !stored_[id]; }

  /// Writers are tried from the latest, so each after all of its readers in the group.
  Group grow(int root) {
    Group group{{root}, new_among(at(root).inputs, {}), formulas_[root]->terms().size()};
    for (int before = root;;) {
      int latest = kNone;
      for (const ValueId x : group.inputs) {
        if (uses_.writer[x] < before) latest = std::max(latest, uses_.writer[x]);
      }
      if (latest == kNone) return group;
      if (formulas_[latest] != nullptr) offer(group, latest);
      before = latest;
    }
  }

  void offer(Group& group, int writer) {
    const ValueId x = at(writer).outputs[0];
    const std::vector<ValueId> added = new_among(at(writer).inputs, group.inputs);
    if (stored_[x] || !fits(group, writer, added) || !pays(group, writer, added)) {
      stored_[x] = true;
      return;
    }
    group.members.push_back(writer);
    group.terms += formulas_[writer]->terms().size();
    std::erase(group.inputs, x);
    for (const ValueId id : added) {
      group.inputs.push_back(id);
      ++readers_[id];
      int& last_read = uses_.last_read[uses_.root[id]];
      last_read = std::max(last_read, group.members.front());
    }
    if (--readers_[x] > 0) {
      group.repeated_cost += formulas_[writer]->cost();
    } else {
      for (const ValueId id : new_among(at(writer).inputs, {})) --readers_[id];
    }
  }

  bool fits(const Group& group, int writer, const std::vector<ValueId>& added) const {
    const Instruction& root = at(group.members.front());
    return (root.origin.phase == Phase::kUpdate) == (at(writer).origin.phase == Phase::kUpdate) &&
           count(root.outputs[0]) == count(at(writer).outputs[0]) &&
           group.terms + formulas_[writer]->terms().size() <= Formula::kMaxTerms &&
           group.inputs.size() - 1 + added.size() <= Formula::kMaxInputs;
  }

  bool pays(const Group& group, int writer, const std::vector<ValueId>& added) const {
    const int root = group.members.front();
    const ValueId x = at(writer).outputs[0];
    const int cost = formulas_[writer]->cost();
    const bool repeats = readers_[x] > 1;
    // Operands that are far smaller than the result, such as one number a channel, do not count.
    int streams = 0;
    int64_t kept_longer = 0;
    for (const ValueId id : added) {
      if (count(id) * 4 <= count(x)) continue;
      ++streams;
      const ValueId storage = uses_.root[id];
      if (schedule_.values[storage].home == Home::kArena && uses_.last_read[storage] < root) {
        kept_longer += bytes(id);
      }
    }
    if (repeats && (streams > 1 || group.repeated_cost + cost > kRepeatableCost)) return false;
    if (stretch_[writer] == stretch_[root]) return true;
    return repeats && cost > kTrivialCost ? kept_longer < bytes(x) : kept_longer <= bytes(x);
  }

  Formula formula_of(const Group& group) const {
    std::vector<DType> dtypes;
    std::map<ValueId, int> numbers;
    for (const ValueId x : group.inputs) {
      numbers[x] = static_cast<int>(dtypes.size());
      dtypes.push_back(schedule_.values[x].type.dtype);
    }
    Formula formula(dtypes);
    for (auto member = group.members.rbegin(); member != group.members.rend(); ++member) {
      std::vector<int> operands;
      for (const ValueId x : at(*member).inputs) operands.push_back(numbers.at(x));
      numbers[at(*member).outputs[0]] = formula.append(*formulas_[*member], operands);
    }
    return formula;
  }

  Schedule& schedule_;
  Uses uses_;  // `last_read` follows the fusions
  // By position.
  std::vector<const Formula*> formulas_;  // null for other ops
  std::vector<int> stretch_;              // equal where only elementwise instructions run between
  // By value.
  std::vector<int> readers_;  // instructions and groups that are still to run
  std::vector<bool> stored_;  // some reader needs it in memory
};

}  // namespace

void fuse_elementwise(Schedule& schedule) { Fusion(schedule).run(); }

}  // namespace nntrainer
