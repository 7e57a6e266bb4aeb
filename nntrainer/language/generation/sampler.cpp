#include "language/generation/sampler.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.h"
#include "base/numbers.h"
#include "kernels/reduction/softmax.h"

namespace nntrainer::language {

int32_t Sampler::choose(std::span<const float> logits, double draw) const {
  if (find_non_finite(logits.data(), std::ssize(logits)))
    throw Error(Code::kDiverged,
                "the model's output is not finite; its weights are damaged, or have diverged");
  // Below this the likeliest token is as good as certain, and the scaled logits might overflow.
  constexpr double kColdest = 1e-6;
  if (temperature < kColdest)
    return static_cast<int32_t>(std::ranges::max_element(logits) - logits.begin());
  std::vector<float> chances(logits.size());
  kernels::softmax(logits.data(), chances.data(), std::ssize(logits),
                   static_cast<float>(1 / temperature));

  using Candidate =
      std::pair<float, int32_t>;  // minus its chance, so that the likeliest sorts first
  std::vector<Candidate> candidates;
  double total = 0;
  // All the tokens below this chance together cannot reach into the share that top-p keeps.
  const double negligible = top_k > 0 ? 0 : (1 - top_p) / static_cast<double>(logits.size());
  for (int32_t token = 0; token < std::ssize(chances); ++token) {
    if (chances[token] > 0 && chances[token] >= negligible / 2)
      candidates.emplace_back(-chances[token], token);
    total += chances[token];
  }
  if (top_k > 0 || top_p < 1) {
    const int64_t kept =
        top_k > 0 ? std::min<int64_t>(top_k, std::ssize(candidates)) : std::ssize(candidates);
    std::partial_sort(candidates.begin(), candidates.begin() + kept, candidates.end());
    candidates.resize(kept);
  }
  std::vector<double> sums;
  sums.reserve(candidates.size());
  for (const Candidate& candidate : candidates)
    sums.push_back((sums.empty() ? 0 : sums.back()) - candidate.first);
  const auto last =
      std::lower_bound(sums.begin(), sums.end() - 1, top_p * (top_k > 0 ? sums.back() : total));
  return candidates[std::upper_bound(sums.begin(), last, draw * *last) - sums.begin()].second;
}

}  // namespace nntrainer::language
