#include "compiler/planner.h"

#include <algorithm>

#include "compiler/memory/arena.h"
#include "compiler/memory/recompute.h"
#include "compiler/memory/streaming.h"
#include "compiler/memory/updates.h"
#include "compiler/memory/verify.h"
#include "compiler/passes/passes.h"
#include "compiler/plan/cost.h"

namespace nntrainer {

namespace {

Kernel prepare(const Schedule& schedule, const Instruction& instruction) {
  try {
    Kernel kernel =
        instruction.view ? Kernel{} : instruction.op->prepare(schedule.signature(instruction));
    const auto [least, most] = std::minmax(kernel.scratch.shared, kernel.scratch.per_thread);
    if (kernel.flops < 0 || least < 0 || most > kMaxElements) {
      throw invalid(instruction.op->name(), " is too large to run; check the layer's sizes");
    }
    return kernel;
  } catch (const Error& error) {
    throw error.at(place_of(instruction.origin));
  }
}

void prepare_steps(Plan& plan) {
  plan.steps.clear();
  for (const Instruction& instruction : plan.schedule.instructions)
    plan.steps.push_back({prepare(plan.schedule, instruction)});
}

}  // namespace

double Plan::cost() const {
  double total = 0;
  for (size_t position = 0; position < steps.size(); ++position) {
    total += estimated_cost(schedule, schedule.instructions[position], steps[position].kernel);
  }
  return total;
}

Planner::Planner(const Program& program, const Bindings& bindings, const CompileOptions& options)
    : optimize_(options.optimize) {
  draft_.threads = options.threads;
  Schedule& schedule = draft_.schedule;
  schedule = lower(program, bindings);
  schedule.frugal = options.frugal;
  if (options.mixed != nullptr) schedule.narrow = options.mixed->products;
  if (optimize_) {
    fuse_schedule(schedule);
    if (options.last_pass != nullptr) options.last_pass(schedule);
    hoist_updates(schedule);
  }
  if (options.streamed != nullptr) stream_states(schedule, *options.streamed);
  prepare_steps(draft_);
  if (options.mixed == nullptr) return;
  // Before any budget is looked at, so that all plans round the same values.
  if (optimize_) draft_ = Recomputer(draft_).drop_cheap();
  options.mixed->revise(draft_);
  prepare_steps(draft_);
}

Plan Planner::fastest() const {
  return finish(optimize_ ? Recomputer(draft_).drop_cheap() : draft_);
}

std::optional<Plan> Planner::within(int64_t limit) const {
  // Gaps between buffers make the arena larger than the live bytes, so aim lower until it fits.
  const Recomputer recomputer(draft_);
  constexpr int kAttempts = 12;
  int64_t target = limit;
  for (int attempt = 0; attempt < kAttempts && target >= recomputer.floor_bytes(); ++attempt) {
    std::optional<Plan> draft = recomputer.fit(target);
    if (!draft) break;
    Plan plan = finish(std::move(*draft));
    if (plan.arena_bytes <= limit) return plan;
    target -= std::max((plan.arena_bytes - limit) / 2, limit / 50 + 1);
  }
  return std::nullopt;
}

Plan Planner::smallest() const {
  const Recomputer recomputer(draft_);
  int64_t too_low = recomputer.floor_bytes();
  int64_t enough = too_low + kAlignment;
  while (!recomputer.can_fit(enough)) {
    too_low = enough;
    enough *= 2;
  }
  while (enough - too_low > enough / 32 + kAlignment) {
    const int64_t middle = (too_low + enough) / 2;
    (recomputer.can_fit(middle) ? enough : too_low) = middle;
  }
  return finish(*recomputer.fit(enough));
}

bool rebind(Plan& plan, const Bindings& bindings) {
  Schedule& schedule = plan.schedule;
  schedule.bindings = bindings;
  for (size_t id = 0; id < schedule.values.size(); ++id) {
    ScheduledValue& value = schedule.values[id];
    if (value.dims == nullptr) return false;
    value.type.shape = bind_dims(*value.dims, bindings);
    const int buffer = plan.buffer_of[id];
    if (buffer != kNone && value.type.bytes() > plan.buffers[buffer].bytes) return false;
  }
  for (size_t position = 0; position < plan.steps.size(); ++position) {
    const Instruction& instruction = schedule.instructions[position];
    Step& step = plan.steps[position];
    // What is a view or in place may have been so only by a coincidence of extents.
    for (const ValueId y : instruction.outputs) {
      const int buffer = plan.buffer_of[plan.root[y]];
      for (const ValueId x : instruction.inputs) {
        const bool shares = plan.root[x] == plan.root[y] ||
                            (buffer != kNone && plan.buffer_of[plan.root[x]] == buffer);
        if (shares && schedule.values[x].type.bytes() != schedule.values[y].type.bytes())
          return false;
      }
    }
    if (instruction.view) continue;
    step.kernel = prepare(schedule, instruction);
    const int64_t room = step.scratch_buffer == kNone ? 0 : plan.buffers[step.scratch_buffer].bytes;
    if (scratch_bytes(step.kernel.scratch, plan.threads) > room) return false;
  }
  verify(plan);
  return true;
}

Plan Planner::finish(Plan plan) const {
  store_updates(plan);
  assign_buffers(plan, optimize_);
  plan.arena_bytes = place_buffers(plan.buffers);
  verify(plan);
  plan.schedule.values.shrink_to_fit();
  return plan;
}

Plan compile(const Program& program, const Bindings& bindings, const CompileOptions& options) {
  return Planner(program, bindings, options).fastest();
}

}  // namespace nntrainer
