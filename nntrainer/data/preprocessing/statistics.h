#pragma once

#include <cmath>
#include <optional>

#include "data/preprocessing/preprocessing.h"
#include "data/samples/views.h"

namespace nntrainer {

/// Of some numbers, by Welford's method. NaN, which is padding, does not count.
struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;  // of the differences from the mean
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  bool binary = true;  // each is 0 or 1

  void add(double x);
  /// 1 for numbers that are constant up to rounding, which are then only centred.
  double deviation() const;
};

/// Reads prepared samples once. Gives the moments of each group of each field, where `groups` has
/// an entry for each field. A field that is left out of it gets none.
std::vector<std::vector<Moments>> measure(Dataset& samples,
                                          const std::vector<std::optional<ScalingGroups>>& groups);

/// The mean and deviation of each float input that is not an index or a mask, once the samples are
/// otherwise prepared for that model.
std::vector<Scaling> measure_scalings(const DatasetPtr& samples, const SampleLayout& model,
                                      Preprocessing preprocessing);

}  // namespace nntrainer
