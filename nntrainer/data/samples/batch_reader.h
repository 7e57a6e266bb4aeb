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
  static constexpr int64_t kLongestStretch = 8192;

  /// Stands at the start of a pass in the samples' own order.
  /// A last batch of fewer than `least` samples is filled up with those of the batch before it.
  /// Unless it `is_bounded`, its memory stays with `malloc` afterwards, for the next one to use.
  BatchReader(Dataset& samples, int64_t batch_size, int64_t least = 1, bool is_bounded = true);

  /// Begins a pass with `position` samples already done. A stream ignores `shuffle`.
  void start(int64_t position, const std::optional<Random>& shuffle);
  /// From now on, cuts padded inputs to the longest sample of each batch.
  void trim() { trims_ = least_ == 1; }
  /// From now on, also reads similar lengths together. Batches then come in any order, but all of
  /// one `stretch` of samples before any of the next. Does nothing for samples of one length.
  void trim_and_sort(int64_t stretch = kLongestStretch);
  const Dataset& samples() const { return samples_; }

  /// Of the samples in the last batch. It is as long as a full one.
  const std::vector<int64_t>& indices() const { return indices_; }
  bool done() const { return done_; }
  int64_t position() const { return position_; }
  /// It holds until the next call.
  const Batch& next();

 private:
  bool read(int64_t index, int64_t row);
  int64_t next_index();

  Dataset& samples_;
  int64_t capacity_;
  int64_t least_;
  std::vector<Pages> pages_;
  Batch storage_;
  Batch filled_;
  std::vector<void*> buffers_;
  std::optional<Permutation> order_;
  std::vector<int64_t> indices_;
  bool trims_ = false;
  int64_t stretch_ = 0;
  std::vector<int64_t> sorted_;  // a heap of the rest of a stretch: length * stretch + place
  int64_t position_ = 0;
  bool done_ = false;
};

}  // namespace nntrainer
