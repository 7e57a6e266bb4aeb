#pragma once

#include <cstdint>
#include <string_view>

namespace nntrainer {

/// Random numbers as a pure function of a key and a counter. There is no state to share, save or
/// advance, so any thread can draw any element, a mask can be recomputed and a run resumed.
/// Keys are derived in a chain: `Random(seed).fork(layer).fork(step).uniform(element)`.
class Random {
 public:
  explicit Random(uint64_t seed) : key_(mix(seed + kGolden)) {}

  Random fork(uint64_t stream) const { return Random(key_ ^ mix(stream)); }
  Random fork(std::string_view name) const;

  uint64_t bits(uint64_t counter) const { return mix(key_ + (counter + 1) * kGolden); }
  /// In [0, 1).
  float uniform(uint64_t counter) const {
    return static_cast<float>(bits(counter) >> 40) * 0x1p-24F;
  }
  /// In [0, bound). The bias is at most bound / 2^64.
  uint64_t below(uint64_t counter, uint64_t bound) const { return bits(counter) % bound; }
  /// Mean 0, deviation 1.
  float normal(uint64_t counter) const;

 private:
  static constexpr uint64_t kGolden = 0x9e3779b97f4a7c15;

  // The output function of SplitMix64.
  static constexpr uint64_t mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  uint64_t key_;
};

}  // namespace nntrainer
