#pragma once

#include <optional>

#include "compiler/batch_split.h"
#include "compiler/planner.h"

namespace nntrainer {

/// The first half of a `BatchSplit`, run once for each part of the batch.
struct PartStage {
  BatchSplit::Join join;
  int64_t batch;
  int64_t part;              // samples in each run
  std::vector<bool> sliced;  // by input: whether it has a row for each sample
  Plan plan;
  std::optional<Plan> remainder;  // for a shorter last part
  std::vector<BoundType> joined;
};

/// All that runs for one batch. The arena starts with the joined values, if the batch is split,
/// and the plans take turns in the rest.
struct StagedPlan {
  std::optional<PartStage> parts;
  Plan last;
  int64_t joined_bytes = 0;
  int64_t arena_bytes = 0;

  /// A guess at the time of a run, which ranks plans.
  double cost() const;
};

/// The plan without a budget. A large frozen prefix takes a few samples at a time.
StagedPlan plan_fastest(const Program& program, const Bindings& bindings,
                        const CompileOptions& options);

/// The plan with the least arena that saving can give, or else the first found within `enough`
/// bytes.
StagedPlan plan_smallest(const Program& program, const Bindings& bindings,
                         const CompileOptions& options, int64_t enough = 0);

/// The plan that costs least among those whose arena is within `limit` bytes. There is one exactly
/// if `plan_fastest` or `plan_smallest` is within it.
std::optional<StagedPlan> plan_within(const Program& program, const Bindings& bindings,
                                      const CompileOptions& options, int64_t limit);

}  // namespace nntrainer
