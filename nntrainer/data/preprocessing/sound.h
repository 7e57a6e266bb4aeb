#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "data/preprocessing/sample_request.h"

// What sounds in files and in memory have in common. The core has no use for any of it.

namespace nntrainer {

inline constexpr int kMostChannels = 64;

/// Gives the next piece of one channel. It is empty at the end.
using SoundPieces = std::function<std::span<float>()>;
/// Fills the start of `sound`, and gives how much of it. What does not fit is not read.
using Resample =
    std::function<int64_t(int64_t from_rate, const SoundPieces& next, std::span<float> sound)>;

inline void check_sample_rate(int64_t rate) {
  constexpr int64_t kLeast = 1000;
  constexpr int64_t kGreatest = 384'000;
  if (rate >= kLeast && rate <= kGreatest) return;
  throw invalid("the sample rate of ", rate, " is outside the limits of ", kLeast, " and ",
                kGreatest);
}

/// The numbers in the model's first input. Throws unless that can take a sound.
inline int64_t sound_length(const SampleRequest& request) {
  const Shape& shape = request.layout.inputs.front().shape;
  const int64_t rate = request.preprocessing.sample_rate;
  if (rate == 0) {
    throw invalid("sounds need a mel_spectrogram layer, or sample_rate under [train_set], which ",
                  "says what to resample them to");
  }
  if (shape.rank() == 0 || !is_known(shape) || shape.count() != std::ranges::max(shape))
    throw invalid("sounds need input_shape = 1:1:SAMPLES, such as 1:1:", rate, " for a second");
  return shape.count();
}

}  // namespace nntrainer
