#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "base/target.h"
#include "tensor/tensor.h"

namespace nntrainer {

struct ClassScore {
  int64_t index;
  int64_t samples = 0;    // that have this label
  int64_t predicted = 0;  // to be of this class
  int64_t correct = 0;
};

/// How a model did on some samples. All but the loss concerns the first label.
struct Scores {
  int64_t samples = 0;
  double loss = 0;  // the mean over the samples, or over a language model's scored tokens
  /// From 0 to 1: how often the largest output is where the largest label is. A single output
  /// is right if it lies on its label's side of 0.5, or within 0.5 of a label that is not 0 or 1.
  /// So is each of several sigmoid outputs, unless all the labels are one-hot.
  double accuracy = 0;
  /// False for a regression, whose accuracy means little.
  bool classifies = false;
  /// Counts by (label, prediction). Empty for a regression, and for several labels at once.
  std::map<std::pair<int64_t, int64_t>, int64_t> confusion{};
  /// Those that a language model was scored on. It has no accuracy.
  int64_t tokens = 0;

  /// The classes that occur as a label or as a prediction, in order.
  std::vector<ClassScore> by_class() const;
};

/// Adds up batches.
class Scorer {
 public:
  /// Unless the labels are a distribution, only one-hot ones choose among the outputs.
  explicit Scorer(Target target) : target_(target) {}

  void add(int64_t samples, float batch_loss, const Tensor& output, const Tensor& label);
  Scores scores() const;

 private:
  struct Tally {
    int64_t decisions = 0;
    int64_t correct = 0;
    bool classifies = true;
    std::map<std::pair<int64_t, int64_t>, int64_t> confusion{};

    void add(const float* output, const float* label, int64_t width, Target target);
  };

  Target target_;
  int64_t samples_ = 0;
  double loss_ = 0;
  Tally by_row_;
  Tally by_output_;  // for chances
};

}  // namespace nntrainer
