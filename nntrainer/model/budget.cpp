#include "model/budget.h"

#include <algorithm>

#include "compiler/memory/arena.h"

namespace nntrainer {
namespace {

constexpr int64_t kKiB = 1024;

int64_t largest_scratch(const Plan& plan) {
  int64_t bytes = 0;
  for (const Step& step : plan.steps)
    bytes = std::max(bytes, scratch_bytes(step.kernel.scratch, plan.threads));
  return bytes;
}

}  // namespace

Keys memory_keys() {
  return {
      {"memory_budget", Kind::kBytes, kOptional,
       "the most memory that the tool may use, or the library add to an application, such as 96M"}};
}

std::string budget_text(int64_t bytes) { return cat(ceil_div(bytes, kKiB), "K"); }

Budget::Budget(const Properties& settings) : settings_(settings) {
  if (settings.has("memory_budget")) bytes_ = settings.integer("memory_budget") / kKiB * kKiB;
}

int64_t Budget::arena_limit(const MemoryUse& held) const { return bytes_ - held.total(); }

Error Budget::refusal(int64_t smallest) const {
  return Error(Code::kOutOfMemory, "memory_budget = ", settings_.text("memory_budget"),
               " is too small; the smallest budget that works is ", budget_text(smallest))
      .at(settings_.section().place("memory_budget"));
}

MemoryUse with_arena(MemoryUse held, const StagedPlan& plan) {
  held.scratch =
      std::max(largest_scratch(plan.last), plan.parts ? largest_scratch(plan.parts->plan) : 0);
  held.activations = plan.arena_bytes - held.scratch;
  return held;
}

}  // namespace nntrainer
