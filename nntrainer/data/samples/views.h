#pragma once

#include "base/random.h"
#include "data/samples/dataset.h"

namespace nntrainer {

using DatasetPtr = std::shared_ptr<Dataset>;

/// Sample k has the fields of sample k of every part. A part's fields all become inputs or labels.
DatasetPtr joined(const std::vector<DatasetPtr>& inputs, const std::vector<DatasetPtr>& labels);

struct Split {
  DatasetPtr train;
  DatasetPtr valid;
};

/// Keeps that share of the samples for validation: a seeded choice, or without `random` the last.
Split split_samples(const DatasetPtr& samples, double share, const Random* random);

/// Each input becomes 1:length:columns, of consecutive samples. The labels are those of the last.
DatasetPtr windows(const DatasetPtr& rows, int64_t length, int64_t stride);

}  // namespace nntrainer
