#pragma once

#include <optional>

#include "base/system/pages.h"
#include "data/samples/dataset.h"
#include "data/samples/permutation.h"

namespace nntrainer {

/// Gathers samples into batches, of which the last in a pass may be short. Reading allocates
/// nothing.
class BatchReader {
 public:
  /// Stands at the start of a pass in the samples' own order.
  /// A last batch of fewer than `least` samples is filled up with those of the batch before it.
  BatchReader(Dataset& samples, int64_t batch_size, int64_t least = 1);

  /// Begins a pass with `position` samples already done. A stream ignores `shuffle`.
  void start(int64_t position, const std::optional<Random>& shuffle);
  bool done() const { return done_; }
  int64_t position() const { return position_; }
  /// It holds until the next call.
  const Batch& next();

 private:
  Dataset& samples_;
  int64_t capacity_;
  int64_t least_;
  std::vector<Pages> pages_;
  Batch storage_;
  Batch filled_;
  std::vector<void*> buffers_;
  std::optional<Permutation> order_;
  int64_t position_ = 0;
  bool done_ = false;
};

}  // namespace nntrainer
