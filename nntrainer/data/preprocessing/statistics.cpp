#include "data/preprocessing/statistics.h"

#include <algorithm>
#include <cfloat>

#include "data/preprocessing/prepared.h"
#include "data/samples/batch_reader.h"

namespace nntrainer {
namespace {

std::vector<Scaling> scalings_of(Dataset& samples) {
  std::vector<std::optional<ScalingGroups>> groups;
  for (const Field& input : samples.layout().inputs)
    groups.push_back(can_be_scaled(input) ? std::optional(ScalingGroups(input.shape))
                                          : std::nullopt);
  std::vector<Scaling> scalings;
  for (const std::vector<Moments>& input : measure(samples, groups)) {
    Scaling& scaling = scalings.emplace_back(input.empty() ? Scaling() : Scaling{{}, {}});
    for (const Moments& group : input) {
      scaling.mean.push_back(group.mean);
      scaling.deviation.push_back(group.deviation());
    }
  }
  return scalings;
}

}  // namespace

void Moments::add(double x) {
  if (std::isnan(x)) return;
  const double step = x - mean;
  mean += step / ++count;
  squares += step * (x - mean);
  least = std::min(least, x);
  greatest = std::max(greatest, x);
  binary &= x == 0 || x == 1;
}

double Moments::deviation() const {
  const double value = std::sqrt(squares / count);
  return value > std::max<double>(FLT_EPSILON * std::abs(mean), FLT_MIN) ? value : 1;
}

std::vector<std::vector<Moments>> measure(Dataset& samples,
                                          const std::vector<std::optional<ScalingGroups>>& groups) {
  std::vector<std::vector<Moments>> moments(groups.size());
  for (BatchReader reader(samples, 1); !reader.done();) {
    const Batch& batch = reader.next();
    for (size_t k = 0; k < groups.size(); ++k) {
      if (!groups[k]) continue;
      const size_t inputs = batch.inputs.size();
      const Tensor& field = k < inputs ? batch.inputs[k] : batch.labels[k - inputs];
      moments[k].resize(groups[k]->count);
      const float* x = field.data();
      for (int64_t i = 0, count = field.count(); i < count; ++i)
        moments[k][i / groups[k]->run % groups[k]->count].add(x[i]);
    }
  }
  return moments;
}

std::vector<Scaling> measure_scalings(const DatasetPtr& samples, const SampleLayout& model,
                                      Preprocessing preprocessing) {
  std::vector<Scaling> scalings = scalings_of(*prepared(samples, model, preprocessing));
  for (Scaling& scaling : scalings) scaling.precise = scaling.is_beyond(kFarFromZero);
  if (std::ranges::count(scalings, true, &Scaling::precise) == 0) return scalings;

  // Rounding has blurred those spreads, so they are measured again around the means.
  for (const Scaling& rough : scalings) preprocessing.scalings.push_back({rough.mean, {1}, true});
  const std::vector<Scaling> rest = scalings_of(*prepared(samples, model, preprocessing));
  for (size_t k = 0; k < scalings.size(); ++k) {
    if (!scalings[k].precise) continue;
    scalings[k].deviation = rest[k].deviation;
    for (size_t group = 0; group < rest[k].mean.size(); ++group)
      scalings[k].mean[group] += rest[k].mean[group];
  }
  return scalings;
}

}  // namespace nntrainer
