#pragma once

#include <algorithm>
#include <bit>

#include "base/random.h"

namespace nntrainer {

/// A seeded shuffle of [0, size) that takes no memory: a Feistel network permutes the smallest
/// even number of bits that covers the range, and is applied again until it lands inside.
class Permutation {
 public:
  Permutation(int64_t size, const Random& random)
      : size_(size),
        half_bits_(std::max(kLeastHalfBits, (static_cast<int>(std::bit_width(size_)) + 1) / 2)),
        random_(random) {}

  int64_t operator[](int64_t position) const {
    uint64_t index = scramble(position);
    while (index >= size_) index = scramble(index);
    return static_cast<int64_t>(index);
  }

 private:
  // Narrower halves have too few round functions to shuffle evenly.
  static constexpr int kLeastHalfBits = 4;
  static constexpr uint64_t kRounds = 8;

  uint64_t scramble(uint64_t index) const {
    const uint64_t mask = (uint64_t{1} << half_bits_) - 1;
    uint64_t left = index >> half_bits_;
    uint64_t right = index & mask;
    for (uint64_t round = 0; round < kRounds; ++round) {
      left ^= random_.bits(right * kRounds + round) & mask;
      std::swap(left, right);
    }
    return left << half_bits_ | right;
  }

  uint64_t size_;
  int half_bits_;
  Random random_;
};

}  // namespace nntrainer
