#include "data/audio/sound_file.h"

#include <sndfile.h>
#include <speex/speex_resampler.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/shape.h"
#include "data/preprocessing/file_cursor.h"

namespace nntrainer {
namespace {

constexpr int64_t kPieceNumbers = 8192;
constexpr int kQuality = 5;  // 100 dB in the stop band

class SoundFile {
 public:
  explicit SoundFile(const InputFile& file) : cursor_{file} {
    SF_VIRTUAL_IO calls{
        [](void* self) -> sf_count_t { return FileCursor::of(self).file.size(); },
        [](sf_count_t offset, int origin, void* self) -> sf_count_t {
          return FileCursor::of(self).seek(offset, origin) ? FileCursor::of(self).position : -1;
        },
        [](void* to, sf_count_t bytes, void* self) -> sf_count_t {
          return FileCursor::of(self).read(to, bytes);
        },
        nullptr, [](void* self) -> sf_count_t { return FileCursor::of(self).position; }};
    sound_.reset(sf_open_virtual(&calls, SFM_READ, &info_, &cursor_));
    if (!sound_) throw invalid("this is no audio file, or it is damaged: ", sf_strerror(nullptr));
    check_sample_rate(info_.samplerate);
    if (info_.channels > kMostChannels)
      throw invalid("it has more channels than the limit of ", kMostChannels);
  }

  int64_t rate() const { return info_.samplerate; }

  /// The mean of the channels. Empty at the end.
  std::span<float> next() {
    const int64_t channels = info_.channels;
    const int64_t count = sf_readf_float(sound_.get(), piece_.data(), kPieceNumbers / channels);
    if (sf_error(sound_.get()) != SF_ERR_NO_ERROR || cursor_.failed)
      throw invalid("the sound is damaged: ", sf_strerror(sound_.get()));
    for (int64_t k = 0; channels > 1 && k < count; ++k) {
      const auto first = piece_.begin() + k * channels;
      piece_[k] = std::accumulate(first, first + channels, 0.0F) / static_cast<float>(channels);
    }
    return std::span(piece_).first(count);
  }

 private:
  FileCursor cursor_;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound_{nullptr, sf_close};
  std::vector<float> piece_ = std::vector<float>(kPieceNumbers);
};

}  // namespace

SoundDecoder::SoundDecoder(int64_t rate) : rate_(rate) { check_sample_rate(rate); }

void SoundDecoder::resample_from(int64_t rate) {
  if (std::exchange(source_rate_, rate) != rate) {
    SpeexResamplerState* made = speex_resampler_init(1, rate, rate_, kQuality, nullptr);
    if (made == nullptr) throw std::bad_alloc();
    resampler_.reset(made, speex_resampler_destroy);
  }
  speex_resampler_reset_mem(resampler_.get());
  speex_resampler_skip_zeros(resampler_.get());
}

int64_t SoundDecoder::decode(const InputFile& file, std::span<float> sound) {
  SoundFile source(file);
  return convert(source.rate(), [&] { return source.next(); }, sound);
}

int64_t SoundDecoder::convert(int64_t from_rate, const SoundPieces& next, std::span<float> sound) {
  const bool resamples = from_rate != rate_;
  if (resamples) resample_from(from_rate);
  int64_t filled = 0;
  // Without a piece, the resampler takes silence.
  const auto add = [&](const float* piece, int64_t count) {
    auto taken = static_cast<spx_uint32_t>(count);
    auto given = static_cast<spx_uint32_t>(std::ssize(sound) - filled);
    if (resamples) {
      speex_resampler_process_float(resampler_.get(), 0, piece, &taken, &sound[filled], &given);
    } else {
      std::copy_n(piece, given = std::min(taken, given), &sound[filled]);
    }
    filled += given;
  };
  int64_t read = 0;
  for (std::span<float> piece; filled < std::ssize(sound) && !(piece = next()).empty();) {
    add(piece.data(), std::ssize(piece));
    read += std::ssize(piece);
  }
  if (read == 0) throw invalid("the file holds no sound; remove it");
  if (resamples && filled < std::ssize(sound))
    add(nullptr, speex_resampler_get_input_latency(resampler_.get()) + 1);
  return std::min(filled, ceil_div(read * rate_, from_rate));
}

}  // namespace nntrainer
