#pragma once

namespace nntrainer {

/// What a loss takes its label to be. It decides which labels are valid and how they are scored.
enum class Target {
  kValues,        // any numbers
  kLevels,        // numbers for an output that stays within 0..1
  kChances,       // each the probability of its own yes or no
  kDistribution,  // probabilities of classes that exclude each other
};

constexpr bool is_probability(Target target) { return target >= Target::kChances; }

}  // namespace nntrainer
