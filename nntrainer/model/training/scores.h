#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <string>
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
  /// Of the classes, by their numbers. Empty if the labels were numbers.
  std::vector<std::string> names{};
  /// Those that a language model was scored on. It has no accuracy.
  int64_t tokens = 0;
  // As scikit-learn's, and NaN where they do not apply. The first three are a regression's, as the
  // means over its last axis.
  double mae = NAN, rmse = NAN, r2 = NAN;
  double f1 = NAN, macro_f1 = NAN;  // of several labels at once: all together, and the mean of each
  double rejected = NAN;            // the share that `reject` answers with no class

  /// The classes that occur as a label or as a prediction, in order.
  std::vector<ClassScore> by_class() const;
};

/// Adds up batches.
class Scorer {
 public:
  /// Unless the labels are a distribution, only one-hot ones choose among the outputs.
  Scorer(Target target, std::vector<double> class_weights)
      : target_(target), weights_(std::move(class_weights)) {}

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

  /// Sums over one position on the last axis.
  struct Column {
    double count = 0, mean = 0, spread = 0;  // of the labels, by Welford's method
    double absolute = 0, squared = 0;        // errors
    double hits = 0, mistakes = 0;           // of a yes or no

    void add(double output, double label);
  };

  double weight_of(const Tensor& label) const;
  void add_column_scores(Scores& scores, bool several_labels) const;

  Target target_;
  std::vector<double> weights_;
  double weight_ = 0;
  std::vector<Column> columns_;
  int64_t samples_ = 0;
  double loss_ = 0;
  Tally by_row_;
  Tally by_output_;  // for chances
};

}  // namespace nntrainer
