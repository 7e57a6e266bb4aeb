#pragma once

#include <chrono>

#include "model/training/fit_options.h"

namespace nntrainer::cli {

/// On a terminal, a line with the epoch's bar, the loss, the speed and the time left in the run.
class ProgressBar {
 public:
  void update(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  // The clock starts after the first step, which also plans and allocates.
  std::optional<Clock::time_point> start_;
  Clock::time_point shown_;
  int64_t samples_ = 0;  // since the start
  int64_t tokens_ = 0;   // likewise
  Progress previous_{};
};

}  // namespace nntrainer::cli
