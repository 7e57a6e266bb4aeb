#pragma once

#include "base/random.h"
#include "data/samples/batch_reader.h"
#include "data/samples/views.h"

namespace nntrainer {

struct Split {
  DatasetPtr train;
  DatasetPtr valid;
};

/// Tells a sample's class from its first label, as the source has it.
class ClassReader {
 public:
  static bool applies(const Dataset& samples, const Field* label);
  explicit ClassReader(Dataset& samples);
  int64_t operator()(int64_t index);

 private:
  Dataset& samples_;
  BatchReader reader_;
  std::vector<float> numbers_;
};

// Each keeps that share of the samples for validation. `label` is the model's first. If it is null
// or the samples' labels are not classes, the split takes no account of classes.

/// A seeded choice, corrected so that training has every class, and validation each that has two
/// samples.
Split split_at_random(const DatasetPtr& samples, double share, const Random& random,
                      const Field* label);

/// Windows of rows. They overlap, so validation gets the last ones of each class, and training
/// none that shares a row with those.
Split split_windows(const DatasetPtr& rows, double share, int64_t length, int64_t stride,
                    const Field* label);

}  // namespace nntrainer
