#include "classes/class_statistics.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.h"
#include "base/json.h"
#include "graph/leaf.h"
#include "ops/elementwise.h"
#include "ops/pooling.h"
#include "ops/shape.h"
#include "ops/statistics.h"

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

/// The distance that `share` of all samples are beyond.
float threshold(const std::vector<ClassStatistics::Class>& classes, double share) {
  std::vector<std::pair<float, int64_t>> weighed;
  double total = 0;
  for (const ClassStatistics::Class& each : classes) {
    for (const float distance : each.distances) {
      weighed.emplace_back(distance, each.samples);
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

Value ClassStatistics::rejected(Value features, double share) const {
  const auto width = std::ssize(unit);
  if (features.dim(1) != width) throw damaged();
  const int64_t count =
      std::ranges::count_if(classes, [](const Class& c) { return c.samples > 0; });
  const Tensor units = Tensor::uninitialized({width});
  const Tensor means = Tensor::uninitialized({count, width});
  std::ranges::copy(unit, units.data());
  float* next = means.data();
  for (const Class& each : classes) {
    for (size_t k = 0; k < each.mean.size(); ++k) *next++ = each.mean[k] / unit[k];
  }
  Graph& graph = features.graph();
  const Value all = distances(features / constant(graph, units), constant(graph, means));
  const Value nearest = -global_max_pool(reshape(-all, {features.dim(0), 1, count, 1}));
  return cast(less(scalar_like(nearest, threshold(classes, share)), nearest), DType::kF32);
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
                          .add("distances", pack(each.distances, kCoarse)));
  }
  return to_string(JsonObject().add("unit", pack(unit, kFine)).add("classes", objects));
}

ClassStatistics ClassStatistics::from_json(std::string_view text) {
  const Json json = Json::parse(text);
  const size_t width = json["unit"].text().size() / kFine;
  ClassStatistics statistics{unpack(json["unit"], kFine, width), {}};
  int64_t known = 0;
  for (const Json& each : json["classes"].items()) {
    const int64_t samples = each["samples"].integer();
    const size_t one = samples > 0 ? 1 : 0;
    known += static_cast<int64_t>(one);
    statistics.classes.push_back({samples, unpack(each["mean"], kFine, one * width),
                                  unpack(each["deviation"], kCoarse, one * width),
                                  unpack(each["directions"], kCoarse, one * width * kDirections),
                                  unpack(each["distances"], kCoarse, one * kQuantiles)});
  }
  if (width == 0 || known == 0 || std::ranges::min(statistics.unit) <= 0) throw damaged();
  return statistics;
}

}  // namespace nntrainer
