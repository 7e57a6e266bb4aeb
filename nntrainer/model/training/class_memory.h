#pragma once

#include <atomic>

#include "model/training/training_run.h"

namespace nntrainer {

/// What a run remembers of its classes: it measures their statistics, and rehearses from those the
/// classes that its samples lack or have only a few of. It lives in an optional library.
class ClassMemory {
 public:
  virtual ~ClassMemory() = default;

  /// Whether there is anything to measure, which takes a pass over the samples.
  virtual bool measures() const = 0;
  /// Those of the workload's classes, and the earlier ones of the others. A cancel gives the
  /// earlier.
  virtual StoredStatistics measure(const Workload& workload,
                                   const std::atomic<bool>& cancelled) const = 0;
  /// The workload itself if there is nothing to rehearse. It must not outlive this object.
  virtual Workload with_rehearsal(const Workload& workload, const std::atomic<bool>& cancelled) = 0;
};

}  // namespace nntrainer
