#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace nntrainer {

/// Where each class lies among the features that a model's head takes. Its size does not depend on
/// the number of samples.
struct ClassStatistics {
  static constexpr int64_t kDirections = 4;
  static constexpr int64_t kQuantiles = 64;
  /// Classes times features. Larger heads have no statistics.
  static constexpr int64_t kMostCells = 1 << 20;

  /// A Gaussian: the mean, plus each direction and each feature's deviation times a normal number.
  struct Class {
    int64_t samples = 0;  // if 0, nothing else is set
    std::vector<float> mean{};
    std::vector<float> deviation{};
    std::vector<float> directions{};  // [features, kDirections]
    /// Evenly spaced quantiles of its samples' strangeness.
    std::vector<float> strangeness{};
  };

  /// A class in `unit`s from the `centre`. A sample's squared distance from it is that from the
  /// mean, less the square of its product with each direction.
  struct Place {
    std::vector<float> mean;
    std::vector<float> directions;  // [features, kDirections]
  };

  /// A sample's strangeness is its least squared distance from a class, over this power of
  /// `floor()` plus its squared distance from the centre. Samples of no class lie between the
  /// classes more often than outside them, and that power, being below 1, finds both kinds.
  static constexpr double kPower = 0.75;

  std::vector<float> centre{};
  std::vector<float> unit{};     // of each feature: its deviation within classes
  std::vector<Class> classes{};  // by output

  bool has(size_t index) const { return index < classes.size() && classes[index].samples > 0; }
  double floor() const { return static_cast<double>(unit.size()) / 8; }
  Place place_of(const Class& each) const;
  /// As `ClassLibrary::rejected`.
  Value rejected(Value features, double share) const;

  /// Rounds the numbers.
  std::string to_json() const;
  static ClassStatistics from_json(std::string_view text);
};

}  // namespace nntrainer
