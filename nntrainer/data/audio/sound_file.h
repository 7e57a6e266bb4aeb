#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "base/system/file.h"
#include "data/preprocessing/sound.h"

struct SpeexResamplerState_;

namespace nntrainer {

/// Turns audio files into one channel at one rate, a piece at a time.
class SoundDecoder {
 public:
  explicit SoundDecoder(int64_t rate);

  /// As `Resample`.
  int64_t convert(int64_t from_rate, const SoundPieces& next, std::span<float> sound);
  int64_t decode(const InputFile& file, std::span<float> sound);

 private:
  void resample_from(int64_t rate);

  int64_t rate_;
  int64_t source_rate_ = 0;
  std::shared_ptr<SpeexResamplerState_> resampler_;  // kept, since its filter takes long to make
};

}  // namespace nntrainer
