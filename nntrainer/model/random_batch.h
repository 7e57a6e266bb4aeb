#pragma once

#include "base/random.h"
#include "data/samples/dataset.h"

namespace nntrainer {

/// Seeded batches that any model with that layout can train on, for benchmarks: inputs from 0 to
/// 1, indices within their tables and one-hot labels.
class RandomBatches {
 public:
  /// `length` stands for each extent that the layout leaves open.
  RandomBatches(SampleLayout layout, int64_t batch_size, int64_t length);

  /// Refills the same tensors, without allocating.
  const Batch& next();

 private:
  SampleLayout layout_;
  Batch batch_;
  uint64_t count_ = 0;
};

}  // namespace nntrainer
