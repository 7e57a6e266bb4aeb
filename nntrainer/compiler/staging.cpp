#include "compiler/staging.h"

#include <algorithm>
#include <functional>

namespace nntrainer {
namespace {

// Smaller parts repeat the packing of weights more often, so below this arena the default plan
// leaves the batch whole.
constexpr int64_t kComfortableBytes = 16 << 20;

using MakePlan = std::function<std::optional<Plan>(const Planner& planner, int64_t joined_bytes)>;

std::optional<Plan> fastest(const Planner& planner, int64_t /*joined_bytes*/) {
  return planner.fastest();
}
std::optional<Plan> smallest(const Planner& planner, int64_t /*joined_bytes*/) {
  return planner.smallest();
}

/// Makes the staged plans of one program at one batch size.
class Stager {
 public:
  Stager(const Program& program, const Bindings& bindings, const CompileOptions& options)
      : program_(program), bindings_(bindings), options_(options) {
    for (const auto& [symbol, extent] : bindings) {
      if (symbol == kBatchSymbol) batch_ = extent;
    }
  }

  bool can_split() const {
    const auto sliceable = [](Value x) {
      return has_sample_rows(x.type()) || !product(x.dims()).depends_on(kBatchSymbol);
    };
    return options_.optimize && batch_ > 1 &&
           std::all_of(program_.inputs.begin(), program_.inputs.end(), sliceable);
  }

  /// Halves of halves, rounded up, down to one sample.
  std::vector<int64_t> part_sizes() const {
    std::vector<int64_t> sizes;
    for (int64_t part = batch_; part > 1;) sizes.push_back(part = ceil_div(part, 2));
    return sizes;
  }

  std::optional<StagedPlan> whole(const MakePlan& make) const {
    std::optional<Plan> plan = make(Planner(program_, bindings_, options_), 0);
    if (!plan) return std::nullopt;
    const int64_t bytes = plan->arena_bytes;
    return StagedPlan{std::nullopt, std::move(*plan), 0, bytes};
  }

  int64_t joined_bytes(const BatchSplit& split) const {
    int64_t bytes = 0;
    for (const BoundType& type : joined_types(split)) bytes += round_up(type.bytes(), kAlignment);
    return bytes;
  }

  /// The last stage alone, to be completed by `with_parts`.
  std::optional<StagedPlan> last_of(const BatchSplit& split, const MakePlan& make) const {
    const int64_t joined = joined_bytes(split);
    std::optional<Plan> plan = make(Planner(split.last, bindings_, options_), joined);
    if (!plan) return std::nullopt;
    const int64_t bytes = joined + plan->arena_bytes;
    return StagedPlan{std::nullopt, std::move(*plan), joined, bytes};
  }

  std::optional<StagedPlan> with_parts(StagedPlan staged, const BatchSplit& split, int64_t part,
                                       const MakePlan& make) const {
    const auto plan_for = [&](int64_t samples) {
      Bindings bindings = bindings_;
      for (auto& [symbol, extent] : bindings) {
        if (symbol == kBatchSymbol) extent = samples;
      }
      std::optional<Plan> plan =
          make(Planner(split.first, bindings, options_), staged.joined_bytes);
      if (plan)
        staged.arena_bytes = std::max(staged.arena_bytes, staged.joined_bytes + plan->arena_bytes);
      return plan;
    };
    std::optional<Plan> plan = plan_for(part);
    const int64_t rest = batch_ % part;
    std::optional<Plan> remainder = plan && rest > 0 ? plan_for(rest) : std::nullopt;
    if (!plan || (rest > 0 && !remainder)) return std::nullopt;
    std::vector<bool> sliced;
    for (const Value x : program_.inputs) sliced.push_back(has_sample_rows(x.type()));
    staged.parts = {
        split.join,         batch_, part, sliced, std::move(*plan), std::move(remainder),
        joined_types(split)};
    return staged;
  }

  std::vector<BatchSplit> splits() const {
    std::vector<BatchSplit> found;
    for (const auto cut : {split_frozen_prefix, split_gradients}) {
      if (std::optional<BatchSplit> split = can_split() ? cut(program_) : std::nullopt)
        found.push_back(std::move(*split));
    }
    return found;
  }

 private:
  std::vector<BoundType> joined_types(const BatchSplit& split) const {
    std::vector<BoundType> types;
    for (const Value y : split.joined) types.push_back({y.dtype(), bind_dims(y.dims(), bindings_)});
    return types;
  }

  const Program& program_;
  const Bindings& bindings_;
  CompileOptions options_;
  int64_t batch_ = 1;
};

CompileOptions with_frugal_kernels(CompileOptions options) {
  options.frugal = true;
  return options;
}

/// Where a plan is chosen without a budget, the thread count must not decide: parts may change
/// bits.
CompileOptions on_one_thread(CompileOptions options) {
  options.threads = 1;
  return options;
}

/// The largest part with which a frozen prefix needs no more room than the rest of the program.
/// 0 if the batch is better left whole.
int64_t comfortable_part(const Stager& stager, const BatchSplit& split) {
  const int64_t whole_bytes = stager.whole(fastest)->arena_bytes;
  const StagedPlan last = *stager.last_of(split, fastest);
  const int64_t enough = std::max(last.arena_bytes, last.joined_bytes + kComfortableBytes);
  if (whole_bytes <= enough) return 0;
  for (const int64_t part : stager.part_sizes()) {
    const int64_t bytes = stager.with_parts(last, split, part, fastest)->arena_bytes;
    if (bytes <= enough || part == 1) return bytes < whole_bytes ? part : 0;
  }
  return 0;
}

std::optional<StagedPlan> cheapest_within(const Stager& stager, int64_t limit) {
  const MakePlan fitted = [&](const Planner& planner, int64_t joined_bytes) {
    return planner.within(limit - joined_bytes);
  };
  std::optional<StagedPlan> best = stager.whole(fitted);
  for (const BatchSplit& split : stager.splits()) {
    const std::optional<StagedPlan> last = stager.last_of(split, fitted);
    if (!last) continue;
    // Smaller parts first save recomputation and then only add overhead.
    std::optional<double> previous_cost;
    for (const int64_t part : stager.part_sizes()) {
      std::optional<StagedPlan> staged = stager.with_parts(*last, split, part, fitted);
      if (!staged) continue;
      const double cost = staged->cost();
      if (previous_cost && cost >= *previous_cost) break;
      previous_cost = cost;
      if (!best || cost < best->cost()) best = std::move(staged);
    }
  }
  return best;
}

}  // namespace

double StagedPlan::cost() const {
  if (!parts) return last.cost();
  const int64_t full_parts = parts->batch / parts->part;
  return last.cost() + static_cast<double>(full_parts) * parts->plan.cost() +
         (parts->remainder ? parts->remainder->cost() : 0);
}

StagedPlan plan_fastest(const Program& program, const Bindings& bindings,
                        const CompileOptions& options) {
  const Stager stager(program, bindings, options);
  StagedPlan whole = *stager.whole(fastest);
  if (whole.arena_bytes <= kComfortableBytes || !stager.can_split()) return whole;
  const std::optional<BatchSplit> split = split_frozen_prefix(program);
  const int64_t part =
      split ? comfortable_part(Stager(program, bindings, on_one_thread(options)), *split) : 0;
  return part == 0 ? whole
                   : *stager.with_parts(*stager.last_of(*split, fastest), *split, part, fastest);
}

StagedPlan plan_smallest(const Program& program, const Bindings& bindings,
                         const CompileOptions& options, int64_t enough) {
  const Stager stager(program, bindings, with_frugal_kernels(options));
  StagedPlan best = *stager.whole(smallest);
  if (best.arena_bytes <= enough) return best;
  for (const BatchSplit& split : stager.splits()) {
    if (stager.joined_bytes(split) >= best.arena_bytes) continue;
    StagedPlan staged = *stager.with_parts(*stager.last_of(split, smallest), split, 1, smallest);
    if (staged.arena_bytes < best.arena_bytes) best = std::move(staged);
  }
  return best;
}

std::optional<StagedPlan> plan_within(const Program& program, const Bindings& bindings,
                                      const CompileOptions& options, int64_t limit) {
  if (StagedPlan plan = plan_fastest(program, bindings, options); plan.arena_bytes <= limit)
    return plan;
  // It is made again if it is needed, rather than held during the search.
  if (plan_smallest(program, bindings, options, limit).arena_bytes > limit) return std::nullopt;
  for (const CompileOptions& kernels : {options, with_frugal_kernels(options)}) {
    if (std::optional<StagedPlan> plan = cheapest_within(Stager(program, bindings, kernels), limit))
      return plan;
  }
  return plan_smallest(program, bindings, options);
}

}  // namespace nntrainer
