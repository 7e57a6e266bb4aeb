#pragma once

#include <algorithm>
#include <cstdint>

#include "base/shape.h"

namespace nntrainer::kernels {

/// What one tile prefetches: an address for each step along k.
struct TilePrefetch {
  const float* at;
  int64_t step;
};

/// Stretches of floats at equal distances, which need not be valid memory.
struct Runs {
  const float* data;
  int64_t floats;
  int64_t count = 1;
  int64_t stride = 0;
};

/// Deals out memory that is needed after a product to that product's tiles. Spread among their
/// multiply-adds the prefetches cost nothing, whereas in a burst they stall like the loads would.
class Prefetcher {
 public:
  /// With fewer tiles than runs, the last runs are left out.
  Prefetcher(const Runs& runs, int64_t tiles, int64_t depth) : left_(runs) {
    if (runs.stride == runs.floats) left_ = {runs.data, runs.floats * runs.count};
    if (left_.floats == 0) left_.count = 0;
    if (done()) return;
    share_ = ceil_div(left_.floats, std::max<int64_t>(1, tiles / left_.count));
    step_ = ceil_div(share_, std::max<int64_t>(1, depth));
  }

  bool done() const { return left_.count == 0; }

  TilePrefetch take() {
    const TilePrefetch ahead{left_.data + offset_, step_};
    offset_ += share_;
    if (offset_ >= left_.floats) {
      offset_ = 0;
      left_.data += left_.stride;
      --left_.count;
    }
    return ahead;
  }

 private:
  Runs left_;
  int64_t share_ = 0;
  int64_t step_ = 0;
  int64_t offset_ = 0;
};

}  // namespace nntrainer::kernels
