#pragma once

#include "base/random.h"
#include "data/samples/views.h"

namespace nntrainer {

struct Split {
  DatasetPtr train;
  DatasetPtr valid;
};

// Each keeps that share of the samples for validation. `label` is the model's first. If it is null
// or the samples' labels are not classes, the split takes no account of classes.

/// A seeded choice, corrected so that no class is missing from training.
Split split_at_random(const DatasetPtr& samples, double share, const Random& random,
                      const Field* label);

/// Windows of rows. They overlap, so validation gets the last ones of each class, and training
/// none that shares a row with those.
Split split_windows(const DatasetPtr& rows, double share, int64_t length, int64_t stride,
                    const Field* label);

}  // namespace nntrainer
