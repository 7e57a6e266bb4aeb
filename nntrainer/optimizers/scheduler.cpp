#include "optimizers/scheduler.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace nntrainer {
namespace {

RateSchedule constant(const Properties& keys) {
  return [rate = keys.real("learning_rate")](int64_t /*step*/) { return rate; };
}

RateSchedule exponential(const Properties& keys) {
  return exponential_decay(keys.real("learning_rate"), keys.real("decay_rate"),
                           keys.integer("decay_steps"));
}

RateSchedule stepwise(const Properties& keys) {
  const std::vector<double> rates = keys.reals("learning_rate");
  const std::vector<int64_t> boundaries = keys.integers("iteration");
  if (rates.size() != boundaries.size() + 1) {
    throw keys.error("learning_rate", "has ", rates.size(), " values; give ", boundaries.size() + 1,
                     ", one more than iteration has");
  }
  if (*std::min_element(rates.begin(), rates.end()) < 0)
    throw keys.error("learning_rate", "has a negative value; use 0 or more");
  if (std::adjacent_find(boundaries.begin(), boundaries.end(), std::greater_equal()) !=
      boundaries.end()) {
    throw keys.error("iteration", "does not rise; list each boundary once, in order");
  }
  return [=](int64_t step) {
    return rates[std::lower_bound(boundaries.begin(), boundaries.end(), step) - boundaries.begin()];
  };
}

/// `height` gives the share of the way from the lowest rate to the highest.
RateSchedule between(const Properties& keys, double (*height)(double step, double period)) {
  const double low = keys.real("min_learning_rate");
  const double high = keys.real("max_learning_rate");
  if (low > high) throw keys.error("min_learning_rate", "is above max_learning_rate; swap them");
  const auto period = static_cast<double>(keys.integer("decay_steps"));
  return
      [=](int64_t step) { return low + (high - low) * height(static_cast<double>(step), period); };
}

RateSchedule linear(const Properties& keys) {
  return between(keys, [](double step, double period) { return std::max(0.0, 1 - step / period); });
}

RateSchedule cosine(const Properties& keys) {
  return between(keys, [](double step, double period) {
    return (1 + std::cos(std::numbers::pi * std::fmod(step, period) / period)) / 2;
  });
}

}  // namespace

const std::vector<SchedulerType>& scheduler_types() {
  static const std::vector<SchedulerType> table = [] {
    const Keys common = {
        {"type", Kind::kName, kRequired, "the kind of schedule"},
        {"warmup_steps", Kind::kIndex, "0",
         "steps over which the rate first rises linearly to the schedule's"},
    };
    const Key rate{"learning_rate", Kind::kNonNegative, kRequired, "the rate at the start"};
    const Key period{"decay_steps", Kind::kCount, kRequired, "the length of the decay, in steps"};
    const Keys range = {
        {"max_learning_rate", Kind::kNonNegative, kRequired, "the rate at the start"},
        {"min_learning_rate", Kind::kNonNegative, kRequired, "the rate at the end"},
        period};
    return std::vector<SchedulerType>{
        {"constant", "One rate throughout.", Keys{rate} + common, constant},
        {"exponential", "learning_rate * decay_rate^(step / decay_steps).",
         Keys{rate,
              {"decay_rate", Kind::kPositive, kRequired, "the factor for each decay_steps"},
              period} +
             common,
         exponential},
        {"step", "Moves to the next rate after each boundary.",
         Keys{{"learning_rate", Kind::kReals, kRequired, "one rate more than there are boundaries"},
              {"iteration", Kind::kIndices, kRequired,
               "the last step of each rate, counted from 0"}} +
             common,
         stepwise},
        {"linear", "Falls in a straight line, then stays.", range + common, linear},
        {"cosine", "Falls along half a cosine, then restarts.", range + common, cosine},
    };
  }();
  return table;
}

RateSchedule make_rate_schedule(const Section& section) {
  const SchedulerType& type = find_type(scheduler_types(), section);
  const Properties keys(section, type.keys);
  return with_warmup(type.build(keys), keys.integer("warmup_steps"));
}

RateSchedule exponential_decay(double rate, double decay_rate, int64_t decay_steps) {
  return [=](int64_t step) {
    return rate *
           std::pow(decay_rate, static_cast<double>(step) / static_cast<double>(decay_steps));
  };
}

RateSchedule with_warmup(RateSchedule schedule, int64_t steps) {
  if (steps == 0) return schedule;
  return [schedule = std::move(schedule), steps](int64_t step) {
    return schedule(step) *
           std::min(1.0, static_cast<double>(step + 1) / static_cast<double>(steps));
  };
}

}  // namespace nntrainer
