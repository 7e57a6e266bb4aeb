#pragma once

#include <optional>

#include "compiler/plan/plan.h"

namespace nntrainer {

/// Trades time for memory by dropping results of the forward pass and running their instructions
/// again when they are next read. The same kernels see the same inputs, so no bit changes.
///
/// It plays the schedule through without running it. Whenever the live bytes would pass the limit,
/// it drops the value that frees the most bytes for the longest time at the least cost.
class Recomputer {
 public:
  /// `plan` has its steps, but no stores or buffers yet. It must outlive this object.
  explicit Recomputer(const Plan& plan);

  /// Drops only large values that one pass over memory rebuilds from what is kept anyway.
  Plan drop_cheap() const;
  /// Also keeps the live bytes within `limit`, unless that would more than treble the work.
  std::optional<Plan> fit(int64_t limit) const;
  bool can_fit(int64_t limit) const;
  /// No limit below this can be met: it is what the largest instruction needs.
  int64_t floor_bytes() const { return floor_bytes_; }

 private:
  class Playthrough;

  /// What is known of a value that is no view.
  struct Facts {
    int64_t bytes = 0;  // 0 outside the arena
    int writer = kNone;
    std::vector<int> reads;  // positions, rising
    bool droppable = false;
    bool cheap = false;
  };

  void find_cheap_values();

  const Plan& plan_;
  std::vector<ValueId> root_;
  std::vector<Facts> facts_;
  std::vector<double> costs_;                     // by position
  std::vector<std::vector<ValueId>> kept_until_;  // by position: values held only to rebuild others
  int forward_end_ = 0;  // the instructions before this position can run again
  int64_t floor_bytes_ = 0;
};

}  // namespace nntrainer
