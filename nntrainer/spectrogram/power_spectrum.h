#pragma once

#include <cstdint>

#include "graph/graph.h"

namespace nntrainer {

/// How a sound is cut up. The first frame starts with it, and none reaches past its end.
struct Framing {
  int64_t window;
  int64_t hop;

  /// Of the transform: the window, filled up with zeros to the next size that is fast.
  int64_t size() const;
  int64_t bins() const { return size() / 2 + 1; }
};

/// From batch:1:1:samples, the squared magnitudes of each frame under a periodic Hann window, as
/// batch:1:frames:bins.
Value power_spectrum(Value sound, const Framing& framing);

}  // namespace nntrainer
