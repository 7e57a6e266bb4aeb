#pragma once

#include <vector>

#include "data/preprocessing/preprocessing.h"
#include "data/samples/views.h"

namespace nntrainer {

/// Of the numbers that are not NaN, for each group of each input in turn. 0 where there are none.
std::vector<double> measure_means(Dataset& samples);

/// Without NaN, in the way that `missing` names. Rows of NaN that end a padded input stay.
DatasetPtr without_gaps(DatasetPtr samples, const SampleLayout& model,
                        const Preprocessing& preprocessing);

}  // namespace nntrainer
