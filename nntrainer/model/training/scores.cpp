#include "model/training/scores.h"

#include <algorithm>
#include <cmath>

#include "data/samples/class_names.h"
#include "data/samples/dataset.h"

namespace nntrainer {

std::vector<ClassScore> Scores::by_class() const {
  std::map<int64_t, ClassScore> classes;
  const auto entry = [&](int64_t index) -> ClassScore& {
    return classes.try_emplace(index, ClassScore{index}).first->second;
  };
  for (const auto& [cell, count] : confusion) {
    entry(cell.first).samples += count;
    entry(cell.second).predicted += count;
    if (cell.first == cell.second) entry(cell.first).correct += count;
  }
  std::vector<ClassScore> all;
  all.reserve(classes.size());
  for (const auto& [index, score] : classes) all.push_back(score);
  return all;
}

void Scorer::add(int64_t samples, float batch_loss, const Tensor& output, const Tensor& label) {
  samples_ += samples;
  loss_ += batch_loss * static_cast<double>(samples);
  if (output.count() != label.count() || output.dtype() != DType::kF32) {
    by_row_.classifies = by_output_.classifies = false;
    return;
  }
  const int64_t width = decision_width(sample_shape(label.shape()));
  for (int64_t first = 0, count = label.count(); first < count; first += width)
    by_row_.add(output.data() + first, label.data() + first, width, target_);
  for (int64_t k = 0, count = target_ == Target::kChances ? label.count() : 0; k < count; ++k)
    by_output_.add(output.data() + k, label.data() + k, 1, target_);
}

void Scorer::Tally::add(const float* output, const float* label, int64_t width, Target target) {
  const bool binary = *label == 0 || *label == 1;
  if (width == 1) {
    classifies &= binary;
  } else if (target != Target::kDistribution) {
    classifies &= std::count(label, label + width, 1.0F) == 1 &&
                  std::count(label, label + width, 0.0F) == width - 1;
  }
  const int64_t truth = chosen_class(label, width);
  const int64_t chosen = chosen_class(output, width);
  ++decisions;
  correct += (width > 1 || binary ? truth == chosen : std::abs(*output - *label) < 0.5F) ? 1 : 0;
  if (classifies) ++confusion[{truth, chosen}];
}

Scores Scorer::scores() const {
  const bool several_labels = target_ == Target::kChances && !by_row_.classifies;
  const Tally& tally = several_labels ? by_output_ : by_row_;
  Scores scores{samples_, loss_ / static_cast<double>(samples_),
                static_cast<double>(tally.correct) /
                    static_cast<double>(std::max<int64_t>(tally.decisions, 1)),
                tally.classifies};
  if (tally.classifies && !several_labels) scores.confusion = tally.confusion;
  return scores;
}

}  // namespace nntrainer
