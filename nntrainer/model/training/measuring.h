#pragma once

#include <set>

#include "data/samples/dataset.h"
#include "model/model.h"

namespace nntrainer {

/// The model's measurements, and those that weights which have not yet learnt can take from the
/// samples: with `ranges` those for `normalization`, and under `standardize` the scale of a
/// regression's labels. `initial` names the parameters that still have their seeded values.
/// With `counts`, any weights get those of `class_weights = balanced` anew.
Measurements measure_samples(const Model& model, Dataset& prepared_samples,
                             const std::set<std::string>& initial, bool ranges, bool counts);

}  // namespace nntrainer
