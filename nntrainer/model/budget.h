#pragma once

#include <limits>

#include "base/keys/properties.h"
#include "compiler/staging.h"
#include "model/memory.h"

namespace nntrainer {

/// The keys of [model] about memory.
Keys memory_keys();

/// A model's `memory_budget`, which is for its plans and all else that it holds.
class Budget {
 public:
  explicit Budget(const Properties& settings);

  /// What is left for the arena beside `held`; vast if there is no budget.
  int64_t arena_limit(const MemoryUse& held) const;

  /// It names the smallest budget that works, in whole KiB.
  Error refusal(int64_t smallest) const;

 private:
  const Properties& settings_;
  int64_t bytes_ = std::numeric_limits<int64_t>::max();
};

/// `held` with the plan's activations and scratch.
MemoryUse with_arena(MemoryUse held, const StagedPlan& plan);

}  // namespace nntrainer
