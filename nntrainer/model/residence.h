#pragma once

#include "compiler/staging.h"
#include "model/state_store.h"

namespace nntrainer {

/// A plan, and the states with recipes that it expects in memory. It makes the others as it goes.
struct ResidentPlan {
  StagedPlan plan;
  Recipes resident;
  /// Those with the arena, or with what making one of them takes, if that is more.
  int64_t bytes;
};

/// Decides which of the frozen tensors that a program reads stay in memory: parameters that are on
/// file, and derived states. Under a budget the others pass through the arena in every run.
class Residence {
 public:
  /// `derived` has at least the derived states that the program reads.
  Residence(const Program& program, const Bindings& bindings, const CompileOptions& options,
            const Recipes& derived, const StateStore& states);

  /// What a model without a budget has.
  ResidentPlan fastest() const;
  /// There is one exactly if `limit` is at least `smallest()`.
  std::optional<ResidentPlan> within(int64_t limit) const;
  /// Or any that is within `enough`. `fastest_bytes` is those of `fastest`, if they are at hand.
  int64_t smallest(int64_t enough, std::optional<int64_t> fastest_bytes) const;

 private:
  using Make = std::function<std::optional<StagedPlan>(const CompileOptions& options)>;

  Value from_files(Value recipe, const StateStore& states);
  std::optional<ResidentPlan> with(const Recipes& resident, const Make& make) const;
  ResidentPlan least_with(const Recipes& resident, int64_t enough) const;
  Recipes preferred_within(int64_t room) const;
  std::optional<ResidentPlan> fitted(const Recipes& resident, int64_t limit) const;

  const Program& program_;
  const Bindings& bindings_;
  CompileOptions options_;
  Recipes all_;
  Recipes preferred_;                  // those that are resident without a budget
  std::set<std::string> tables_;       // of which the program only looks up rows
  std::set<std::string> ingredients_;  // parameters on file that states are derived from
};

}  // namespace nntrainer
