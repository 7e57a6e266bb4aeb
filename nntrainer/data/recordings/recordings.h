#pragma once

#include "data/preprocessing/preprocessing.h"
#include "data/samples/split.h"

namespace nntrainer {

/// Makes a sample of each recording's rows if the model takes that, and else gives the rows.
DatasetPtr join_recordings(DatasetPtr rows, const SampleLayout& model,
                           const Preprocessing& preprocessing);

/// Gives validation whole recordings, of each class if it can. A class that has only one gives the
/// end of that. `window` rows make a sample. `label` is as for `split_at_random`.
Split split_recordings(const DatasetPtr& rows, double share, int64_t window, const Random& random,
                       const Field* label);

}  // namespace nntrainer
