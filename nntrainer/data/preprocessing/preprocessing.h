#pragma once

#include <optional>
#include "base/keys/properties.h"
#include "data/samples/dataset.h"

namespace nntrainer {

/// Further from zero than this many deviations, float32 keeps less than 14 bits of a spread.
inline constexpr double kFarFromZero = 1024;

/// x becomes (x - mean) / deviation. Each list has one number, or one for each group of an input.
struct Scaling {
  std::vector<double> mean{0};
  std::vector<double> deviation{1};
  /// Scales before rounding to float32, which would lose the digits of a group far from zero.
  bool precise = false;

  /// Whether a mean lies more than that many deviations from zero.
  bool is_beyond(double deviations) const;
};

/// Token ids and masks are not quantities.
inline bool can_be_scaled(const Field& input) {
  return input.dtype == DType::kF32 && input.index_limit == 0 && !input.is_mask;
}

/// The elements of an input that share a mean: each channel of a C:H:W that has several, else each
/// position on the last axis. Element i is in group `i / run % count`.
struct ScalingGroups {
  int64_t count;
  int64_t run;

  explicit ScalingGroups(const Shape& shape);
  /// The same, unless the scaling has a number for each channel of an H:W:3.
  ScalingGroups(const Shape& shape, const Scaling& scaling);
};

/// Is equal for the names of one column, whatever their case and normal form.
std::string column_key(const std::string& name);

/// The position among `given` of each `wanted` column. Throws unless each is there once.
std::vector<size_t> find_columns(const std::vector<std::string>& wanted,
                                 const std::vector<std::string>& given);

/// What stands between samples and a model. Weights mean nothing without it, so it is stored with
/// them.
struct Preprocessing {
  std::vector<std::string> classes{};  // by output; there may be fewer than outputs
  std::vector<std::string> input_columns{};
  std::vector<std::string> label_columns{};
  std::vector<Scaling> scalings{};  // by input; later ones may be left out
  bool resize = false;
  int64_t window = 0;
  int64_t window_stride = 1;
  std::optional<TableFacts> table{};  // absent until training has seen samples
  std::string missing = "error";
  std::vector<double> means{};  // that stand in for missing numbers, by input and group
  int64_t sample_rate = 0;      // of a sound

  /// Takes what the keys of [train_set] say, in place of what was known.
  void apply(const Properties& train_set);
  /// The same for weights that were trained with this. Throws if a key would change their meaning.
  void apply_to_trained(const Properties& train_set);
  /// Throws if both have the same columns in another order.
  void learn_columns(const Dataset& train, const Dataset* valid);
  /// Gives the samples' classes outputs of `label`. Known ones keep theirs, and new ones take those
  /// that are free; but a wholly new set that does not fit beside the old one replaces it.
  void learn_classes(const Dataset& samples, const Field& label);

  /// Whether it has parts that only version 2 of the weights' format knows.
  bool needs_second_version() const;
  std::string to_json() const;
  static Preprocessing from_json(std::string_view text);
};

}  // namespace nntrainer
