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
  const double weight = weights_.empty() ? static_cast<double>(samples) : weight_of(label);
  weight_ += weight;
  loss_ += batch_loss * weight;
  if (output.count() != label.count() || output.dtype() != DType::kF32) {
    by_row_.classifies = by_output_.classifies = false;
    return;
  }
  if (target_ != Target::kDistribution) {
    columns_.resize(label.shape().rank() > 1 ? label.shape()[-1] : 1);
    for (int64_t k = 0, count = label.count(); k < count; ++k)
      columns_[k % columns_.size()].add(output.data()[k], label.data()[k]);
  }
  const int64_t width = decision_width(sample_shape(label.shape()));
  for (int64_t first = 0, count = label.count(); first < count; first += width)
    by_row_.add(output.data() + first, label.data() + first, width, target_);
  for (int64_t k = 0, count = target_ == Target::kChances ? label.count() : 0; k < count; ++k)
    by_output_.add(output.data() + k, label.data() + k, 1, target_);
}

double Scorer::weight_of(const Tensor& label) const {
  double total = 0;
  for (int64_t k = 0, count = label.count(); k < count; ++k) {
    const double y = label.data()[k];
    if (std::isnan(y)) continue;
    total += target_ == Target::kDistribution ? y * weights_[k % weights_.size()]
                                              : std::lerp(weights_[0], weights_[1], y);
  }
  return total;
}

void Scorer::Column::add(double output, double label) {
  if (std::isnan(label)) return;
  const double step = label - mean;
  mean += step / ++count;
  spread += step * (label - mean);
  absolute += std::abs(output - label);
  squared += (output - label) * (output - label);
  hits += output >= 0.5 && label >= 0.5 ? 1 : 0;
  mistakes += (output >= 0.5) != (label >= 0.5) ? 1 : 0;
}

void Scorer::add_column_scores(Scores& scores, bool several_labels) const {
  const auto f1 = [](const Column& c) {
    return c.hits > 0 ? c.hits / (c.hits + c.mistakes / 2) : 0;
  };
  const auto mean = [&](double (*of)(const Column&)) {
    double total = 0;
    for (const Column& column : columns_) total += of(column);
    return total / static_cast<double>(columns_.size());
  };
  if (several_labels) {
    scores.f1 = f1({.hits = mean([](const Column& c) { return c.hits; }),
                    .mistakes = mean([](const Column& c) { return c.mistakes; })});
    scores.macro_f1 = mean(f1);
  }
  if (scores.classifies || is_probability(target_)) return;
  scores.mae = mean([](const Column& c) { return c.absolute / c.count; });
  scores.rmse = mean([](const Column& c) { return std::sqrt(c.squared / c.count); });
  scores.r2 = mean([](const Column& c) {
    return c.spread > 0 ? 1 - c.squared / c.spread : c.squared > 0 ? 0.0 : 1.0;
  });
}

void Scorer::Tally::add(const float* output, const float* label, int64_t width, Target target) {
  if (std::isnan(*label) ||
      (target == Target::kDistribution && std::count(label, label + width, 0.0F) == width))
    return;  // it is not scored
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
  Scores scores{samples_, weight_ > 0 ? loss_ / weight_ : 0,
                static_cast<double>(tally.correct) /
                    static_cast<double>(std::max<int64_t>(tally.decisions, 1)),
                tally.classifies};
  if (tally.classifies && !several_labels) scores.confusion = tally.confusion;
  add_column_scores(scores, target_ == Target::kChances && columns_.size() > 1);
  return scores;
}

}  // namespace nntrainer
