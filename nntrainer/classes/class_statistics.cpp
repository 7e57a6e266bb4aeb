#include "classes/class_statistics.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/error.h"
#include "base/json.h"
#include "graph/leaf.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/pooling.h"
#include "ops/reduce.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

// They are metadata, since a tensor more would keep PyTorch from loading the file. A number is the
// leading bits of its float32, six to a character from '#' up. JSON escapes only one of those.
constexpr char kFirstDigit = '#';
constexpr int kFine = 5;
constexpr int kCoarse = 3;

std::string pack(const std::vector<float>& numbers, int digits) {
  std::string text;
  for (const float number : numbers) {
    for (int k = 1; k <= digits; ++k)
      text +=
          static_cast<char>(kFirstDigit + (std::bit_cast<uint32_t>(number) >> (32 - 6 * k) & 63));
  }
  return text;
}

Error damaged() { return invalid("the stored statistics of the classes are damaged"); }

std::vector<float> unpack(const Json& json, int digits, size_t count) {
  const std::string text = json.text();
  if (text.size() != count * digits) throw damaged();
  std::vector<float> numbers(count);
  const char* next = text.data();
  for (float& number : numbers) {
    uint32_t bits = 0;
    for (int k = 1; k <= digits; ++k)
      bits |= static_cast<uint32_t>((*next++ - kFirstDigit) & 63) << (32 - 6 * k);
    number = std::bit_cast<float>(bits);
    if (!std::isfinite(number)) throw damaged();
  }
  return numbers;
}

/// The strangeness that `share` of all samples are beyond.
float threshold(const std::vector<ClassStatistics::Class>& classes, double share) {
  std::vector<std::pair<float, int64_t>> weighed;
  double total = 0;
  for (const ClassStatistics::Class& each : classes) {
    for (const float quantile : each.strangeness) {
      weighed.emplace_back(quantile, each.samples);
      total += static_cast<double>(each.samples);
    }
  }
  std::ranges::make_heap(weighed);
  for (double beyond = 0; weighed.size() > 1; weighed.pop_back()) {
    beyond += static_cast<double>(weighed.front().second);
    if (beyond > share * total) break;
    std::ranges::pop_heap(weighed);
  }
  return weighed.front().first;
}

}  // namespace

ClassStatistics::Place ClassStatistics::place_of(const Class& each) const {
  Place place{each.mean, each.directions};
  std::array<double, kDirections> variances{};
  for (size_t k = 0; k < place.mean.size(); ++k) {
    place.mean[k] = (place.mean[k] - centre[k]) / unit[k];
    for (int64_t j = 0; j < kDirections; ++j)
      variances[j] += std::pow(place.directions[k * kDirections + j] /= unit[k], 2);
  }
  // Mahalanobis's distance, for a variance of 1 beside that along the directions.
  for (size_t k = 0; k < place.directions.size(); ++k)
    place.directions[k] /= static_cast<float>(std::sqrt(1 + variances[k % kDirections]));
  return place;
}

Value ClassStatistics::rejected(Value features, double share) const {
  const auto width = std::ssize(unit);
  if (features.dim(1) != width) throw damaged();
  // For each class, one product gives the sample's with its mean, and then its offset's with each
  // direction.
  constexpr int64_t kEach = 1 + kDirections;
  std::vector<float> rows;
  std::vector<float> biases;
  for (const Class& each : classes) {
    if (each.samples <= 0) continue;
    const Place place = place_of(each);
    for (int64_t j = 0; j < kEach; ++j) {
      double bias = 0;
      for (int64_t k = 0; k < width; ++k) {
        rows.push_back(j == 0 ? place.mean[k] : place.directions[k * kDirections + j - 1]);
        bias -= double{rows.back()} * place.mean[k];
      }
      biases.push_back(static_cast<float>(j == 0 ? bias / 2 : bias));
    }
  }
  const auto numbers = [&](const std::vector<float>& list, const Shape& shape) {
    const Tensor tensor = Tensor::uninitialized(shape);
    std::ranges::copy(list, tensor.data());
    return constant(features.graph(), tensor);
  };
  const int64_t columns = std::ssize(biases);
  const Value x = (features - numbers(centre, {width})) / numbers(unit, {width});
  const Value outwards = reshape(sum(x * x, {1}), {x.dim(0), 1, 1, 1});
  const Value products =
      reshape(linear(x, numbers(rows, {columns, width}), numbers(biases, {columns}), true),
              {x.dim(0), 1, columns / kEach, kEach});
  const Value along = slice(products, 3, 1, kDirections);
  const Value nearest =
      outwards - global_max_pool(2 * slice(products, 3, 0, 1) + sum(along * along, {3}));
  const Value limit = threshold(classes, share) * pow(outwards + floor(), kPower);
  // So a sample that overflows is rejected too.
  return cast(logical_not(less_equal(nearest, limit)), DType::kF32);
}

std::string ClassStatistics::to_json() const {
  std::vector<JsonObject> objects;
  objects.reserve(classes.size());
  for (const Class& each : classes) {
    objects.push_back(JsonObject()
                          .add("samples", each.samples)
                          .add("mean", pack(each.mean, kFine))
                          .add("deviation", pack(each.deviation, kCoarse))
                          .add("directions", pack(each.directions, kCoarse))
                          .add("strangeness", pack(each.strangeness, kCoarse)));
  }
  return to_string(JsonObject()
                       .add("centre", pack(centre, kFine))
                       .add("unit", pack(unit, kFine))
                       .add("classes", objects));
}

ClassStatistics ClassStatistics::from_json(std::string_view text) {
  const Json json = Json::parse(text);
  const size_t width = json["unit"].text().size() / kFine;
  ClassStatistics statistics{unpack(json["centre"], kFine, width),
                             unpack(json["unit"], kFine, width)};
  int64_t known = 0;
  for (const Json& each : json["classes"].items()) {
    const int64_t samples = each["samples"].integer();
    const size_t one = samples > 0 ? 1 : 0;
    known += static_cast<int64_t>(one);
    statistics.classes.push_back({samples, unpack(each["mean"], kFine, one * width),
                                  unpack(each["deviation"], kCoarse, one * width),
                                  unpack(each["directions"], kCoarse, one * width * kDirections),
                                  unpack(each["strangeness"], kCoarse, one * kQuantiles)});
  }
  if (width == 0 || known == 0 || std::ranges::min(statistics.unit) <= 0) throw damaged();
  return statistics;
}

}  // namespace nntrainer
