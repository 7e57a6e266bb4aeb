#pragma once

#include <atomic>
#include <memory>

#include "model/training/training_run.h"

namespace nntrainer {

/// The results of a model's frozen prefix for fixed samples, and the rest of the model, which takes
/// them as its inputs. Training that costs no more than the rest.
///
/// The prefix ends before anything that trains, is random or mixes samples.
class FeatureCache {
 public:
  /// Runs the prefix over the samples. Gives null if they are a stream, if the prefix is too little
  /// of the work, if the features do not fit in the memory budget, or if it was cancelled.
  static std::unique_ptr<FeatureCache> make(const Workload& whole, int64_t batch_size,
                                            const std::atomic<bool>& cancelled);

  Workload workload() { return {rest_, train_, valid_}; }

 private:
  explicit FeatureCache(Model rest) : rest_(std::move(rest)) {}

  Model rest_;
  std::optional<Reservation> reserved_;
  DatasetPtr train_;
  DatasetPtr valid_;
};

}  // namespace nntrainer
