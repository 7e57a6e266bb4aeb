#include "compiler/memory/recompute.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "compiler/memory/arena.h"
#include "compiler/plan/cost.h"
#include "ops/elementwise.h"

namespace nntrainer {
namespace {

constexpr int64_t kSmallestCheapBytes = 256 << 10;
constexpr int64_t kCheapFlopsPerByte = 3;
// Values this much smaller than the largest instruction are not worth the search.
constexpr int64_t kNegligibleShare = 256;
constexpr double kMostWork = 3;
// Rebuilding recurses through dropped values, and an app's threads have small stacks.
constexpr int kDeepestChain = 500;

}  // namespace

/// Decides the order in which instructions run, some more than once, and then writes it down.
class Recomputer::Playthrough {
 public:
  Playthrough(const Recomputer& owner, int64_t limit)
      : owner_(owner),
        schedule_(owner.plan_.schedule),
        facts_(owner.facts_),
        limit_(limit),
        states_(facts_.size()),
        work_left_(kMostWork * std::accumulate(owner.costs_.begin(), owner.costs_.end(), 0.0)) {}

  bool play() {
    for (now_ = 0; now_ < static_cast<int>(schedule_.instructions.size()); ++now_) {
      if (owner_.plan_.steps[now_].kernel.run && !run(now_, 0)) return false;
    }
    return true;
  }

  /// A value that is computed again gets a new id, which later readers use.
  Plan write() const {
    Plan plan;
    plan.threads = owner_.plan_.threads;
    Schedule& result = plan.schedule;
    result = {schedule_.values,   {},
              schedule_.inputs,   schedule_.outputs,
              schedule_.updates,  schedule_.guard,
              schedule_.bindings, schedule_.frugal,
              schedule_.narrow};
    result.instructions.reserve(runs_.size() + schedule_.instructions.size());
    plan.steps.reserve(result.instructions.capacity());
    std::vector<ValueId> current(facts_.size());
    std::iota(current.begin(), current.end(), 0);

    const auto latest = [&](ValueId& id, const Origin& origin) {
      const ValueId whole = current[owner_.root_[id]];
      if (owner_.root_[id] != id) {
        id = result.add_view(whole, id, origin);
        plan.steps.emplace_back();
      } else {
        id = whole;
      }
    };
    auto restores = restores_.begin();
    for (const Run& run : runs_) {
      Instruction instruction = schedule_.instructions[run.position];
      for (ValueId& x : instruction.inputs) latest(x, instruction.origin);
      for (size_t k = 0; run.again && k < instruction.outputs.size(); ++k) {
        ValueId& y = instruction.outputs[k];
        const ValueId copy = result.add_value_like(schedule_.values[y]);
        if (*restores++) current[y] = copy;
        y = copy;
      }
      if (run.again) instruction.origin.phase = Phase::kBackward;
      result.instructions.push_back(std::move(instruction));
      plan.steps.push_back(owner_.plan_.steps[run.position]);
    }
    for (ValueId& y : result.outputs) latest(y, {});
    for (ScheduledUpdate& update : result.updates) latest(update.value, {});
    return plan;
  }

 private:
  struct State {
    bool present = false;
    int locks = 0;             // instructions that are waiting to read it
    double rebuild_cost = -1;  // negative until it is worked out
  };

  struct Run {
    int position;
    bool again;
  };

  ValueId root(ValueId id) const { return owner_.root_[id]; }
  bool available(ValueId id) const { return facts_[id].writer == kNone || states_[id].present; }

  /// The first read from `position` on, or kNone.
  int next_read(ValueId id, int position) const {
    const std::vector<int>& reads = facts_[id].reads;
    const auto found = std::lower_bound(reads.begin(), reads.end(), position);
    return found == reads.end() ? kNone : *found;
  }

  bool run(int position, int depth) {
    const Instruction& instruction = schedule_.instructions[position];
    work_left_ -= owner_.costs_[position];
    if (work_left_ < 0 || depth > kDeepestChain) return false;
    for (const ValueId x : instruction.inputs) ++states_[root(x)].locks;
    for (const ValueId x : instruction.inputs) {
      if (!available(root(x)) && !run(facts_[root(x)].writer, depth + 1)) return false;
    }
    const int next = depth == 0 ? now_ + 1 : now_;
    if (!make_room(growth(position, next))) return false;

    runs_.push_back({position, depth > 0});
    for (const ValueId y : instruction.outputs) {
      if (depth > 0) restores_.push_back(!states_[y].present);
      set_present(y, true);
    }
    for (const ValueId x : instruction.inputs) --states_[root(x)].locks;
    for (const ValueId x : instruction.inputs) release(root(x), next);
    for (const ValueId y : instruction.outputs) release(y, next);
    if (depth == 0) {
      for (const ValueId id : owner_.kept_until_[position]) release(id, next);
    }
    return true;
  }

  /// The bytes that an instruction adds while it runs.
  int64_t growth(int position, int next) const {
    const Instruction& instruction = schedule_.instructions[position];
    int64_t bytes =
        scratch_bytes(owner_.plan_.steps[position].kernel.scratch, owner_.plan_.threads);
    for (const ValueId y : instruction.outputs) bytes += facts_[y].bytes;
    const int64_t first_output = facts_[instruction.outputs[0]].bytes;
    for (size_t k = 0; k < instruction.inputs.size(); ++k) {
      const ValueId x = root(instruction.inputs[k]);
      if (facts_[x].bytes == first_output && states_[x].locks == 1 && unwanted(x, next) &&
          instruction.op->can_overwrite(static_cast<int>(k), 0)) {
        return bytes - first_output;
      }
    }
    return bytes;
  }

  /// Whether a value is dead, or cheap and not read again in the forward pass.
  bool unwanted(ValueId id, int next) const {
    const int read = next_read(id, next);
    return read == kNone ||
           (facts_[id].cheap && now_ < owner_.forward_end_ && read >= owner_.forward_end_);
  }

  void release(ValueId id, int next) {
    if (facts_[id].writer != kNone && states_[id].locks == 0 && unwanted(id, next))
      set_present(id, false);
  }

  void set_present(ValueId id, bool present) {
    if (states_[id].present == present) return;
    states_[id].present = present;
    live_bytes_ += present ? facts_[id].bytes : -facts_[id].bytes;
    if (!facts_[id].droppable) return;
    if (present) {
      candidates_.push_back(id);
    } else {
      candidates_.erase(std::find(candidates_.rbegin(), candidates_.rend(), id).base() - 1);
    }
    forget_costs_after(id);
  }

  void forget_costs_after(ValueId changed) {
    for (pending_.assign(1, changed); !pending_.empty();) {
      const ValueId id = pending_.back();
      pending_.pop_back();
      for (const int reader : facts_[id].reads) {
        if (reader >= owner_.forward_end_) break;
        for (const ValueId y : schedule_.instructions[reader].outputs) {
          if (states_[y].rebuild_cost < 0) continue;
          states_[y].rebuild_cost = -1;
          if (!kept(y)) pending_.push_back(y);
        }
      }
    }
  }

  /// Whether the backward pass will find a value, as things stand.
  bool kept(ValueId id) const {
    const Facts& facts = facts_[id];
    return facts.writer == kNone || (states_[id].present && !facts.reads.empty() &&
                                     facts.reads.back() >= owner_.forward_end_);
  }

  /// Along the dearest chain of missing inputs.
  double rebuild_cost(ValueId id, int depth = 0) {
    if (states_[id].rebuild_cost >= 0) return states_[id].rebuild_cost;
    if (depth > kDeepestChain) return work_left_;
    double inputs = 0;
    for (const ValueId x : schedule_.instructions[facts_[id].writer].inputs) {
      if (!kept(root(x))) inputs = std::max(inputs, rebuild_cost(root(x), depth + 1));
    }
    return states_[id].rebuild_cost = inputs + owner_.costs_[facts_[id].writer];
  }

  bool make_room(int64_t bytes) {
    while (live_bytes_ + bytes > limit_) {
      ValueId victim = kNone;
      double best = 0;
      for (const ValueId id : candidates_) {
        if (states_[id].locks > 0) continue;
        const double idle = std::max(next_read(id, now_) - now_, 0) + 0.5;
        const double gain = static_cast<double>(facts_[id].bytes) * idle / rebuild_cost(id);
        if (gain > best) {
          best = gain;
          victim = id;
        }
      }
      if (victim == kNone) return false;
      set_present(victim, false);
    }
    return true;
  }

  const Recomputer& owner_;
  const Schedule& schedule_;
  const std::vector<Facts>& facts_;
  int64_t limit_;
  std::vector<State> states_;
  double work_left_;
  int now_ = 0;
  int64_t live_bytes_ = 0;
  std::vector<ValueId> candidates_;  // present and droppable
  std::vector<ValueId> pending_;
  std::vector<Run> runs_;
  std::vector<bool> restores_;  // for each output of a repeated run: whether it was missing
};

Recomputer::Recomputer(const Plan& plan) : plan_(plan), facts_(plan.schedule.values.size()) {
  const Schedule& schedule = plan.schedule;
  const Uses uses(schedule);
  const int count = static_cast<int>(schedule.instructions.size());
  root_ = uses.root;
  while (forward_end_ < count &&
         schedule.instructions[forward_end_].origin.phase == Phase::kForward)
    ++forward_end_;

  std::vector<bool> in_arena(facts_.size(), true);
  for (const ScheduledUpdate& update : schedule.updates) in_arena[update.value] = false;
  for (int position = 0; position < count; ++position) {
    const Instruction& instruction = schedule.instructions[position];
    const Kernel& kernel = plan.steps[position].kernel;
    costs_.push_back(estimated_cost(schedule, instruction, kernel));
    if (!kernel.run) continue;
    int64_t written = scratch_bytes(kernel.scratch, plan.threads);
    int64_t read = 0;
    for (const ValueId x : instruction.inputs) {
      std::vector<int>& reads = facts_[root_[x]].reads;
      if (!reads.empty() && reads.back() == position) continue;
      reads.push_back(position);
      read += facts_[root_[x]].bytes;
    }
    for (const ValueId y : instruction.outputs) {
      facts_[y].writer = position;
      facts_[y].bytes = in_arena[y] ? round_up(schedule.values[y].type.bytes(), kAlignment) : 0;
      written += facts_[y].bytes;
    }
    floor_bytes_ = std::max({floor_bytes_, read, written});
  }
  for (Facts& facts : facts_) {
    facts.droppable = facts.writer != kNone && facts.writer < forward_end_ &&
                      facts.bytes * kNegligibleShare > floor_bytes_;
  }
  for (const ValueId id : schedule.results()) {
    facts_[root_[id]].droppable = false;
    facts_[root_[id]].reads.push_back(count);
  }
  find_cheap_values();
}

void Recomputer::find_cheap_values() {
  kept_until_.resize(plan_.steps.size());
  for (int position = 0; position < forward_end_; ++position) {
    const Instruction& instruction = plan_.schedule.instructions[position];
    Facts& facts = facts_[instruction.outputs[0]];
    const auto needed = std::lower_bound(facts.reads.begin(), facts.reads.end(), forward_end_);
    if (!facts.droppable || facts.bytes < kSmallestCheapBytes || needed == facts.reads.end())
      continue;
    if (!is_elementwise(*instruction.op) &&
        plan_.steps[position].kernel.flops > kCheapFlopsPerByte * facts.bytes)
      continue;
    facts.cheap = std::all_of(instruction.inputs.begin(), instruction.inputs.end(), [&](ValueId x) {
      const Facts& source = facts_[root_[x]];
      return source.writer == kNone || (!source.cheap && source.reads.back() >= *needed) ||
             source.bytes * kNegligibleShare < facts.bytes;
    });
    // The small inputs are kept for it.
    for (size_t k = 0; facts.cheap && k < instruction.inputs.size(); ++k) {
      const ValueId x = root_[instruction.inputs[k]];
      if (facts_[x].reads.back() >= *needed) continue;
      facts_[x].reads.push_back(*needed);
      kept_until_[*needed].push_back(x);
    }
  }
}

Plan Recomputer::drop_cheap() const { return *fit(std::numeric_limits<int64_t>::max()); }

bool Recomputer::can_fit(int64_t limit) const { return Playthrough(*this, limit).play(); }

std::optional<Plan> Recomputer::fit(int64_t limit) const {
  Playthrough playthrough(*this, limit);
  if (!playthrough.play()) return std::nullopt;
  return playthrough.write();
}

}  // namespace nntrainer
