#pragma once

#include <span>

#include "base/random.h"
#include "classes/class_statistics.h"

namespace nntrainer {

/// Some samples of one class, as rows of features.
using ClassRows = std::span<float>;

/// Replaces the statistics of the classes that have rows. The `centre` and the `unit` stay if
/// another class does. Strangeness is that of a class's `held_out` rows if it has any, and else of
/// its own, each against a fit that left it out.
void fit_classes(ClassStatistics& statistics, int64_t width, std::span<const ClassRows> rows,
                 std::span<const ClassRows> held_out);

/// Features that a sample of the class could have.
void draw_features(const ClassStatistics::Class& source, const Random& random, float* features);

}  // namespace nntrainer
