#pragma once

#include <list>
#include <optional>

#include "base/system/pages.h"
#include "model/residence.h"
#include "model/task.h"
#include "runtime/runner.h"

namespace nntrainer {

/// The one block of memory that a model's plans take turns in.
class Arena {
 public:
  /// A block of at least `bytes`, and of at most `limit`. It does not own its memory, and holds
  /// while `generation` stays the same.
  Tensor block(int64_t bytes, int64_t limit);
  void release();
  int64_t generation() const { return generation_; }

 private:
  std::optional<Pages> pages_;
  int64_t bytes_ = 0;
  int64_t generation_ = 0;
};

/// The plans that were used last, by task and shapes.
class PlanCache {
 public:
  struct Entry {
    Task task;
    Bindings bindings;
    std::vector<Shape> input_shapes;
    StagedPlan plan;
    Recipes resident;  // as in `ResidentPlan`
    int64_t bytes;     // likewise
    bool is_packed_ahead = false;
    int64_t plan_generation = 0;
    std::optional<Runner> runner{};
    int64_t generation = -1;  // of the memory that the runner is tied to

    /// Makes it take these inputs of `program`, which are no larger than its `bindings`, if it can.
    bool shrink_to(const Program& program, std::span<const Tensor> inputs);
  };

  /// Null if there is none. Neither allocates.
  Entry* find(Task task, std::span<const Tensor> inputs);
  Entry* find(Task task, const Bindings& bindings);

  /// Replaces the plan for the same task and shapes, or else the oldest once there are `kept`.
  Entry& add(Task task, const Program& program, const Bindings& bindings, ResidentPlan plan,
             size_t kept);

 private:
  template <typename Matches>
  Entry* touch(Task task, const Matches& matches);

  std::list<Entry> entries_;  // the latest first
};

/// Gives each symbol in the inputs' types the extent that the tensors have there, sorted by name.
Bindings bind_symbols(const Values& inputs, std::span<const Tensor> tensors);

}  // namespace nntrainer
