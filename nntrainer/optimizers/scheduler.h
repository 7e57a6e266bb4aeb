#pragma once

#include <cstdint>
#include <functional>

#include "base/keys/properties.h"

namespace nntrainer {

/// The learning rate after a number of completed steps.
using RateSchedule = std::function<double(int64_t step)>;

struct SchedulerType {
  std::string_view name;
  std::string_view help;
  Keys keys;
  RateSchedule (*build)(const Properties&);
};

const std::vector<SchedulerType>& scheduler_types();

/// From a [LearningRateScheduler] section.
RateSchedule make_rate_schedule(const Section& section);

RateSchedule exponential_decay(double rate, double decay_rate, int64_t decay_steps);
/// Scales step i of the first `steps` by (i + 1) / steps.
RateSchedule with_warmup(RateSchedule schedule, int64_t steps);

/// The entry of `types` that the section's `type` key names.
template <typename Types>
const auto& find_type(const Types& types, const Section& section, std::string_view fallback = {}) {
  const Entry* entry = section.find("type");
  const std::string name = lower_case(entry != nullptr ? entry->value : fallback);
  std::vector<std::string_view> names;
  for (const auto& type : types) {
    if (type.name == name) return type;
    names.push_back(type.name);
  }
  throw invalid(name.empty() ? "the key type is missing" : cat("unknown type ", name), "; ",
                suggest(name, names))
      .at(section.place("type"));
}

}  // namespace nntrainer
