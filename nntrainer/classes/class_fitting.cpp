#include "classes/class_fitting.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <numeric>

namespace nntrainer {
namespace {

constexpr int64_t kDirections = ClassStatistics::kDirections;
constexpr int kIterations = 3;
constexpr int64_t kFolds = 4;

// Sums run in lanes, which lets the compiler use vectors without changing their order.
using Lanes = std::array<float, 8>;
using Amounts = std::array<float, kDirections>;

float squared_distance(const float* a, const float* b, int64_t width) {
  Lanes sums{};
  int64_t k = 0;
  for (; k + std::ssize(sums) <= width; k += std::ssize(sums)) {
    for (size_t lane = 0; lane < sums.size(); ++lane)
      sums[lane] += (a[k + lane] - b[k + lane]) * (a[k + lane] - b[k + lane]);
  }
  for (; k < width; ++k) sums[0] += (a[k] - b[k]) * (a[k] - b[k]);
  return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

Amounts project(const float* row, const std::vector<float>& basis) {
  Amounts amounts{};
  for (size_t k = 0; k < basis.size() / kDirections; ++k) {
    for (int64_t j = 0; j < kDirections; ++j) amounts[j] += row[k] * basis[k * kDirections + j];
  }
  return amounts;
}

/// By Gram and Schmidt. A column with nothing new in it becomes zero.
void orthonormalize(std::vector<float>& basis) {
  const auto dot = [&](int64_t i, int64_t j) {
    double total = 0;
    for (size_t k = 0; k < basis.size(); k += kDirections)
      total += double{basis[k + i]} * basis[k + j];
    return total;
  };
  for (int64_t j = 0; j < kDirections; ++j) {
    const double before = dot(j, j);
    for (int64_t i = 0; i < j; ++i) {
      const auto along = static_cast<float>(dot(i, j));
      for (size_t k = 0; k < basis.size(); k += kDirections) basis[k + j] -= along * basis[k + i];
    }
    const double left = dot(j, j);
    const double scale = left > 1e-8 * before ? 1 / std::sqrt(left) : 0;
    for (size_t k = 0; k < basis.size(); k += kDirections)
      basis[k + j] = static_cast<float>(basis[k + j] * scale);
  }
}

/// The main directions of centred rows, by subspace iteration.
std::vector<float> main_directions(ClassRows rows, int64_t width) {
  std::vector<float> basis(width * kDirections);
  for (size_t k = 0; k < basis.size(); ++k) basis[k] = Random(0).uniform(k) - 0.5F;
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    std::vector<float> next(basis.size());
    for (size_t first = 0; first < rows.size(); first += width) {
      const Amounts amounts = project(&rows[first], basis);
      for (int64_t k = 0; k < width; ++k) {
        for (int64_t j = 0; j < kDirections; ++j)
          next[k * kDirections + j] += rows[first + k] * amounts[j];
      }
    }
    orthonormalize(basis = std::move(next));
  }
  return basis;
}

std::vector<float> mean_of(ClassRows rows, size_t width) {
  std::vector<double> sums(width);
  for (size_t first = 0; first < rows.size(); first += width) {
    for (size_t k = 0; k < width; ++k) sums[k] += rows[first + k];
  }
  const size_t count = rows.size() / width;
  for (double& sum : sums) sum /= static_cast<double>(count);
  return {sums.begin(), sums.end()};
}

/// A feature that hardly varies, such as a dead ReLU, must not decide alone.
std::vector<float> units_of(const std::vector<double>& squares, double count) {
  std::vector<double> sorted = squares;
  std::erase(sorted, 0.0);
  std::ranges::nth_element(sorted, sorted.begin() + std::ssize(sorted) / 2);
  const double floor = sorted.empty() ? count : sorted[sorted.size() / 2] / 10;
  std::vector<float> units;
  units.reserve(squares.size());
  for (const double sum : squares)
    units.push_back(static_cast<float>(std::max(1e-30, std::sqrt(std::max(sum, floor) / count))));
  return units;
}

void choose_centre_and_unit(ClassStatistics& statistics, size_t width,
                            std::span<const ClassRows> all) {
  std::vector<double> squares(width);
  std::vector<float> means;
  size_t count = 0;
  for (const ClassRows rows : all) {
    if (rows.empty()) continue;
    const std::vector<float> mean = mean_of(rows, width);
    for (size_t first = 0; first < rows.size(); first += width) {
      for (size_t k = 0; k < width; ++k)
        squares[k] += std::pow(double{rows[first + k]} - mean[k], 2);
    }
    means.insert(means.end(), mean.begin(), mean.end());
    count += rows.size() / width - 1;
  }
  statistics.centre = mean_of(means, width);
  statistics.unit = units_of(squares, static_cast<double>(std::max<size_t>(count, 1)));
}

/// To all the rows but each that is `left_out` in a count up to `kFolds`.
ClassStatistics::Class fit_class(ClassRows all, const std::vector<float>& unit,
                                 int64_t left_out = -1) {
  const int64_t width = std::ssize(unit);
  std::vector<float> rows;
  rows.reserve(all.size());
  for (int64_t row = 0; row < std::ssize(all) / width; ++row) {
    if (row % kFolds != left_out)
      rows.insert(rows.end(), &all[row * width], all.data() + (row + 1) * width);
  }
  ClassStatistics::Class fitted{std::ssize(rows) / width, mean_of(rows, width)};
  for (size_t first = 0; first < rows.size(); first += width) {
    for (int64_t k = 0; k < width; ++k)
      rows[first + k] = (rows[first + k] - fitted.mean[k]) / unit[k];
  }
  fitted.directions = main_directions(rows, width);
  fitted.deviation.assign(width, 0);
  Amounts along{};
  for (size_t first = 0; first < rows.size(); first += width) {
    const Amounts amounts = project(&rows[first], fitted.directions);
    for (int64_t j = 0; j < kDirections; ++j) along[j] += amounts[j] * amounts[j];
    for (int64_t k = 0; k < width; ++k) {
      const float rest =
          rows[first + k] - std::inner_product(amounts.begin(), amounts.end(),
                                               &fitted.directions[k * kDirections], 0.0F);
      fitted.deviation[k] += rest * rest;
    }
  }
  // A few samples show little of a spread, so all classes together count as some more.
  constexpr float kBorrowed = 2;
  const auto count = static_cast<float>(fitted.samples - 1) + kBorrowed;
  for (int64_t k = 0; k < width; ++k) {
    fitted.deviation[k] = unit[k] * std::sqrt((fitted.deviation[k] + kBorrowed) / count);
    for (int64_t j = 0; j < kDirections; ++j)
      fitted.directions[k * kDirections + j] *= unit[k] * std::sqrt(along[j] / count);
  }
  return fitted;
}

using Place = ClassStatistics::Place;

/// As `ClassStatistics::rejected` has it, but of the other classes only that with the nearest mean
/// is tried.
float strangeness(const ClassStatistics& statistics, const float* features, const Place& own,
                  size_t index, const std::vector<Place>& places) {
  const int64_t width = std::ssize(statistics.unit);
  std::vector<float> x(width);
  std::vector<float> offset(width);
  for (int64_t k = 0; k < width; ++k)
    x[k] = (features[k] - statistics.centre[k]) / statistics.unit[k];
  const double outwards = squared_distance(x.data(), offset.data(), width);
  const auto from = [&](const Place& place) {
    std::ranges::transform(x, place.mean, offset.begin(), std::minus<>());
    const Amounts along = project(offset.data(), place.directions);
    return squared_distance(x.data(), place.mean.data(), width) -
           std::inner_product(along.begin(), along.end(), along.begin(), 0.0F);
  };
  std::pair<float, const Place*> other{HUGE_VALF, &own};
  for (size_t c = 0; c < places.size(); ++c) {
    if (c == index || places[c].mean.empty()) continue;
    other = std::min(other, {squared_distance(x.data(), places[c].mean.data(), width), &places[c]});
  }
  const double found = std::min(from(own), from(*other.second)) /
                       std::pow(outwards + statistics.floor(), ClassStatistics::kPower);
  return found < FLT_MAX ? static_cast<float>(found) : FLT_MAX;
}

std::vector<float> quantiles(std::vector<float> found) {
  constexpr int64_t kQuantiles = ClassStatistics::kQuantiles;
  std::ranges::sort(found);
  std::vector<float> picked(kQuantiles);
  for (int64_t k = 0; k < kQuantiles; ++k)
    picked[k] = found[(2 * k + 1) * std::ssize(found) / (2 * kQuantiles)];
  return picked;
}

}  // namespace

void fit_classes(ClassStatistics& statistics, int64_t width, std::span<const ClassRows> rows,
                 std::span<const ClassRows> held_out) {
  statistics.classes.resize(rows.size());
  bool keeps_some = false;
  for (size_t c = 0; c < rows.size(); ++c) keeps_some |= rows[c].empty() && statistics.has(c);
  if (!keeps_some) choose_centre_and_unit(statistics, width, rows);
  std::vector<Place> places;
  for (size_t c = 0; c < rows.size(); ++c) {
    if (!rows[c].empty()) statistics.classes[c] = fit_class(rows[c], statistics.unit);
    places.push_back(statistics.place_of(statistics.classes[c]));
  }
  for (size_t c = 0; c < rows.size(); ++c) {
    if (rows[c].empty()) continue;
    const ClassRows tried = c < held_out.size() && !held_out[c].empty() ? held_out[c] : rows[c];
    const int64_t count = std::ssize(tried) / width;
    const int64_t folds = tried.data() == rows[c].data() && count > 1 ? kFolds : 1;
    std::vector<float> found;
    for (int64_t fold = 0; fold < std::min(folds, count); ++fold) {
      const Place own =
          folds == 1 ? places[c] : statistics.place_of(fit_class(rows[c], statistics.unit, fold));
      for (int64_t row = fold; row < count; row += folds)
        found.push_back(strangeness(statistics, &tried[row * width], own, c, places));
    }
    statistics.classes[c].strangeness = quantiles(std::move(found));
  }
}

void draw_features(const ClassStatistics::Class& source, const Random& random, float* features) {
  Amounts amounts;
  for (int64_t j = 0; j < kDirections; ++j) amounts[j] = random.fork(0).normal(j);
  for (size_t k = 0; k < source.mean.size(); ++k) {
    // A head adds many features up, so uniform noise does as well as normal noise.
    const float noise = (random.uniform(k) - 0.5F) * std::sqrt(12.0F);
    features[k] =
        std::inner_product(amounts.begin(), amounts.end(), &source.directions[k * kDirections],
                           source.mean[k] + source.deviation[k] * noise);
  }
}

}  // namespace nntrainer
