#include "classes/class_fitting.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace nntrainer {
namespace {

constexpr int64_t kDirections = ClassStatistics::kDirections;
constexpr int kIterations = 3;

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

/// Centres the rows, adds their squares to `squares`, and gives their mean.
std::vector<float> centre(ClassRows rows, std::vector<double>& squares) {
  const size_t width = squares.size();
  std::vector<double> sums(width);
  for (size_t first = 0; first < rows.size(); first += width) {
    for (size_t k = 0; k < width; ++k) sums[k] += rows[first + k];
  }
  std::vector<float> mean(width);
  const size_t count = rows.size() / width;
  for (size_t k = 0; k < width; ++k)
    mean[k] = static_cast<float>(sums[k] / static_cast<double>(count));
  for (size_t first = 0; first < rows.size(); first += width) {
    for (size_t k = 0; k < width; ++k) {
      const double x = rows[first + k] -= mean[k];
      squares[k] += x * x;
    }
  }
  return mean;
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

/// Of rows that are centred and in `unit`s.
void fit_spread(ClassStatistics::Class& fitted, ClassRows rows, const std::vector<float>& unit) {
  const int64_t width = std::ssize(unit);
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
}

/// `means` and `rows` are in units. `own` scales the distance from the mean of that index.
std::vector<float> quantiles(ClassRows rows, int64_t width,
                             const std::vector<std::vector<float>>& means, size_t index,
                             float own) {
  constexpr int64_t kQuantiles = ClassStatistics::kQuantiles;
  std::vector<float> found;
  for (size_t first = 0; first < rows.size(); first += width) {
    float nearest = HUGE_VALF;
    for (size_t c = 0; c < means.size(); ++c) {
      if (means[c].empty()) continue;
      nearest =
          std::min(nearest, std::sqrt(squared_distance(&rows[first], means[c].data(), width)) *
                                (c == index ? own : 1));
    }
    found.push_back(std::min(std::numeric_limits<float>::max(), nearest));
  }
  std::ranges::sort(found);
  std::vector<float> picked(kQuantiles);
  for (int64_t k = 0; k < kQuantiles; ++k)
    picked[k] = found[(2 * k + 1) * std::ssize(found) / (2 * kQuantiles)];
  return picked;
}

void divide(ClassRows rows, const std::vector<float>& unit) {
  for (size_t first = 0; first < rows.size(); first += unit.size()) {
    for (size_t k = 0; k < unit.size(); ++k) rows[first + k] /= unit[k];
  }
}

}  // namespace

void fit_classes(ClassStatistics& statistics, int64_t width, std::span<const ClassRows> rows,
                 std::span<const ClassRows> held_out) {
  statistics.classes.resize(rows.size());
  std::vector<double> squares(width);
  double count = 0;
  bool keeps_unit = false;
  for (size_t c = 0; c < rows.size(); ++c) {
    keeps_unit |= rows[c].empty() && statistics.has(c);
    if (rows[c].empty()) continue;
    statistics.classes[c] = {std::ssize(rows[c]) / width, centre(rows[c], squares)};
    count += static_cast<double>(statistics.classes[c].samples - 1);
  }
  if (!keeps_unit) statistics.unit = units_of(squares, std::max(count, 1.0));

  std::vector<std::vector<float>> means;
  for (const ClassStatistics::Class& each : statistics.classes)
    divide(means.emplace_back(each.mean), statistics.unit);
  for (size_t c = 0; c < rows.size(); ++c) {
    if (rows[c].empty()) continue;
    ClassStatistics::Class& fitted = statistics.classes[c];
    divide(rows[c], statistics.unit);
    fit_spread(fitted, rows[c], statistics.unit);
    if (c < held_out.size() && !held_out[c].empty()) {
      divide(held_out[c], statistics.unit);
      fitted.distances = quantiles(held_out[c], width, means, c, 1);
      continue;
    }
    for (size_t first = 0; first < rows[c].size(); first += width)
      std::transform(means[c].begin(), means[c].end(), &rows[c][first], &rows[c][first],
                     std::plus<>());
    const auto samples = static_cast<float>(fitted.samples);
    fitted.distances = quantiles(rows[c], width, means, c, samples / std::max(samples - 1, 1.0F));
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
