#pragma once

#include <optional>

#include "compiler/plan/plan.h"

namespace nntrainer {

/// Training and answering with fewer bits than float32.
struct MixedPrecision {
  const kernels::NarrowProducts* products;
  /// Edits the schedule once it is fused and its cheap values are recomputed.
  void (*revise)(Plan& draft);
};

struct CompileOptions {
  int threads = 1;  // sizes the scratch, and changes nothing else
  /// False gives the plain path, which tests compare with: no fusion, no early updates and
  /// no operation in place.
  bool optimize = true;
  bool frugal = false;                // as in Signature
  const Recipes* streamed = nullptr;  // states that the plan makes as it goes
  const MixedPrecision* mixed = nullptr;
  void (*last_pass)(Schedule& schedule) = nullptr;  // after those of `fuse_schedule`
};

/// Binds shapes, fuses and orders a program, and then makes plans for it: placed and verified.
/// It allocates no tensor. All its plans give the same bits.
class Planner {
 public:
  Planner(const Program& program, const Bindings& bindings, const CompileOptions& options);

  /// Spends no memory that is free to save.
  Plan fastest() const;
  /// Recomputes as little as it can to keep the arena within `limit` bytes.
  std::optional<Plan> within(int64_t limit) const;
  Plan smallest() const;

 private:
  Plan finish(Plan plan) const;

  Plan draft_;  // has steps, but no stores or buffers
  bool optimize_;
};

/// Makes a plan serve smaller extents, with the same instructions in the same places, in a small
/// share of the time that planning takes. It gives the bits that a plan for them would. Returns
/// false if it cannot, and the plan must then not run until a call has succeeded. No symbol may
/// have been 1 where it is now more.
bool rebind(Plan& plan, const Bindings& bindings);

Plan compile(const Program& program, const Bindings& bindings, const CompileOptions& options);

}  // namespace nntrainer
