#pragma once

#include <limits>

#include "base/keys/properties.h"
#include "compiler/staging.h"
#include "model/memory.h"

namespace nntrainer {

/// The keys of [model] about memory.
Keys memory_keys();

/// Chooses plans such that they, with what else a model holds, stay within its `memory_budget`.
class Budget {
 public:
  Budget(const Properties& settings, const CompileOptions& options);

  /// What is left for the arena beside `held`; vast if there is no budget.
  int64_t arena_limit(const MemoryUse& held) const;

  /// Nothing if the budget is too small.
  std::optional<StagedPlan> plan(const Program& program, const Bindings& bindings,
                                 const MemoryUse& held) const;
  /// The plan that a model without a budget has.
  StagedPlan fastest(const Program& program, const Bindings& bindings) const {
    return plan_fastest(program, bindings, options_);
  }
  /// The least budget for which `plan` succeeds, in whole KiB, or `at_least` if that is more.
  /// `fastest` is the plan without a budget, if that is at hand.
  int64_t smallest(const Program& program, const Bindings& bindings, const MemoryUse& held,
                   int64_t at_least, const StagedPlan* fastest) const;
  Error refusal(int64_t smallest) const;

 private:
  const Properties& settings_;
  CompileOptions options_;
  int64_t bytes_ = std::numeric_limits<int64_t>::max();
};

/// `held` with the plan's activations and scratch.
MemoryUse with_arena(MemoryUse held, const StagedPlan& plan);

}  // namespace nntrainer
