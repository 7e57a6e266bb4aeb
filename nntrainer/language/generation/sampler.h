#pragma once

#include <cstdint>
#include <span>

namespace nntrainer::language {

/// Chooses a token: the temperature applies first, then top-k, then top-p, as in transformers.
struct Sampler {
  double temperature;  // 0 takes the likeliest
  int64_t top_k;       // 0 for all
  double top_p;

  /// `draw` is uniform in [0, 1). Throws if a logit is not finite.
  int32_t choose(std::span<const float> logits, double draw) const;
};

}  // namespace nntrainer::language
