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
  sums_.samples += samples;
  sums_.loss += batch_loss * static_cast<double>(samples);
  if (output.count() != label.count() || output.dtype() != DType::kF32) {
    sums_.classifies = false;
    return;
  }
  const int64_t width = decision_width(sample_shape(label.shape()));
  for (int64_t first = 0, count = label.count(); first < count; first += width)
    add_row(output.data() + first, label.data() + first, width);
}

void Scorer::add_row(const float* output, const float* label, int64_t width) {
  const bool binary = *label == 0 || *label == 1;
  if (width == 1) {
    sums_.classifies &= binary;
  } else if (!probabilities_) {
    sums_.classifies &= std::count(label, label + width, 1.0F) == 1 &&
                        std::count(label, label + width, 0.0F) == width - 1;
  }
  const int64_t truth = chosen_class(label, width);
  const int64_t chosen = chosen_class(output, width);
  ++rows_;
  correct_ += (width > 1 || binary ? truth == chosen : std::abs(*output - *label) < 0.5F) ? 1 : 0;
  if (sums_.classifies) ++sums_.confusion[{truth, chosen}];
}

Scores Scorer::scores() const {
  Scores scores = sums_;
  scores.loss /= static_cast<double>(scores.samples);
  scores.accuracy =
      static_cast<double>(correct_) / static_cast<double>(std::max<int64_t>(rows_, 1));
  if (!scores.classifies) scores.confusion.clear();
  return scores;
}

}  // namespace nntrainer
