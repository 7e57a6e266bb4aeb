#pragma once

#include "data/samples/dataset.h"

namespace nntrainer {

using DatasetPtr = std::shared_ptr<Dataset>;

/// That of the first field, for messages.
const std::string& name_of(const Dataset& samples);
/// Throws for a stream, which `key` cannot work on.
void require_size(const Dataset& samples, std::string_view key);

/// Sample k has the fields of sample k of every part. A part's fields all become inputs or labels.
DatasetPtr joined(const std::vector<DatasetPtr>& inputs, const std::vector<DatasetPtr>& labels);

/// Each input becomes 1:length:columns, of consecutive samples. The labels are those of the last.
DatasetPtr windows(const DatasetPtr& rows, int64_t length, int64_t stride);

}  // namespace nntrainer
