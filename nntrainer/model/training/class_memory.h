#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "layers/class_statistics.h"
#include "model/training/training_run.h"
#include "model/weights/meaning.h"

namespace nntrainer {

/// Whether the model has a `head`, and training changes nothing else.
bool trains_head_alone(const Model& model);

/// What a run remembers of its classes: it measures their statistics, and rehearses from those the
/// classes that its samples lack or have only a few of.
class ClassMemory {
 public:
  /// `meaning` is that of the weights which the run starts from, and it loses the statistics that
  /// the run would outdate. Throws if the run would forget one of its `old_classes`.
  ClassMemory(Model& model, Meaning& meaning, Dataset& prepared_samples, int64_t batch_size);

  /// Whether there is anything to measure, which takes a pass over the samples.
  bool measures() const { return kept_per_class_ > 0; }
  /// If so, the statistics change with each step.
  bool features_train() const { return !head_alone_; }
  /// Those of the workload's classes, and the earlier ones of the others. A cancel gives the
  /// earlier.
  std::shared_ptr<const ClassStatistics> measure(const Workload& workload,
                                                 const std::atomic<bool>& cancelled) const;
  /// The workload itself if there is nothing to rehearse. It must not outlive this object.
  Workload with_rehearsal(const Workload& workload, const std::atomic<bool>& cancelled);

 private:
  void find_absent(const Meaning& meaning, Dataset& samples);
  void claim_memory(int64_t samples, bool is_needed);

  Model& model_;
  int64_t batch_size_;
  bool head_alone_;
  std::shared_ptr<const ClassStatistics> earlier_;
  std::vector<int64_t> absent_;  // the classes to rehearse
  int64_t present_ = 0;          // how many others
  int64_t kept_per_class_ = 0;   // samples, to measure from
  std::optional<Reservation> reserved_;
  std::optional<Model> head_;
};

}  // namespace nntrainer
