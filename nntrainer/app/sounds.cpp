#include "app/sounds.h"

#include <algorithm>
#include <numeric>

#include "app/listed.h"
#include "base/system/optional_library.h"
#include "data/preprocessing/readers.h"

namespace nntrainer::app {
namespace {

constexpr NumberFormat kInt16{NumberFormat::Family::kSigned, 2};
constexpr float kFullScale = 32768;
constexpr int64_t kPieceNumbers = 8192;

int64_t channels_of(const Numbers& sound) { return sound.shape.rank() > 1 ? sound.shape[1] : 1; }

void check(const Numbers& sound) {
  if (!sound.format.is_float() && sound.format != kInt16)
    throw invalid("a sound is floats or 16-bit integers");
  if (sound.shape.rank() == 0 || sound.shape.count() == 0) throw invalid("the sound is empty");
  if (sound.shape.rank() > 2 || channels_of(sound) > kMostChannels)
    throw invalid("the sound is ", sound.shape, "; give frames:channels, of up to ", kMostChannels);
  check_sample_rate(sound.sample_rate);
}

/// Fills the start of `mono` with the mean of the channels from a frame on, and gives that start.
std::span<float> mix(const Numbers& sound, int64_t first, std::span<float> mono) {
  const int64_t channels = channels_of(sound);
  const int64_t frames = std::min<int64_t>(sound.shape[0] - first, std::ssize(mono) / channels);
  decode_numbers(sound.format,
                 static_cast<const char*>(sound.data) + first * channels * sound.format.bytes,
                 frames * channels, mono.data());
  if (sound.format == kInt16)
    shift_and_divide(mono.data(), frames * channels, 0, kFullScale, mono.data());
  for (int64_t k = 0; channels > 1 && k < frames; ++k) {
    const auto frame = mono.begin() + k * channels;
    mono[k] = std::accumulate(frame, frame + channels, 0.0F) / static_cast<float>(channels);
  }
  return mono.first(frames);
}

class Converter {
 public:
  Converter(const Column& column, int64_t rate) : sounds_(column.numbers), rate_(rate) {}

  void convert(int64_t index, std::span<float> to) {
    const Numbers& sound = sounds_[index];
    int64_t frame = 0;
    const SoundPieces next = [&] {
      const std::span<float> piece = mix(sound, frame, piece_);
      frame += std::ssize(piece);
      return piece;
    };
    int64_t filled = 0;
    if (sound.sample_rate != rate_) {
      if (!resample_) resample_ = optional_library<AudioReader>().resampler(rate_);
      filled = resample_(sound.sample_rate, next, to);
    } else {
      while (filled < std::min<int64_t>(std::ssize(to), sound.shape[0])) {
        const std::span<float> piece = next();
        const int64_t count = std::min<int64_t>(std::ssize(piece), std::ssize(to) - filled);
        std::copy_n(piece.begin(), count, to.begin() + filled);
        filled += count;
      }
    }
    std::ranges::fill(to.subspan(filled), 0.0F);
  }

 private:
  std::span<const Numbers> sounds_;
  int64_t rate_;
  Resample resample_;
  std::vector<float> piece_ = std::vector<float>(kPieceNumbers);
};

}  // namespace

DatasetPtr open_sounds(const Column& column, const std::string& name,
                       const SampleRequest& request) {
  const int64_t length = sound_length(request);
  const int64_t count = std::ssize(column.numbers);
  const int64_t rate = request.preprocessing.sample_rate;
  for (int64_t index = 0; index < count; ++index) {
    try {
      check(column.numbers[index]);
    } catch (const Error& error) {
      throw error.at(place_of(name, index));
    }
  }
  const Field field{name, DType::kF32, {length}};
  Listed::Fill fill = [length, converter = Converter(column, rate)](int64_t index,
                                                                    void* to) mutable {
    converter.convert(index, {static_cast<float*>(to), static_cast<size_t>(length)});
  };
  if (request.labelled && std::ranges::count(column.numbers, rate, &Numbers::sample_rate) < count) {
    // Resampling in each epoch would take longer than a small model's training.
    const auto resampled = std::make_shared<Spool>();
    std::vector<float> sound(length);
    for (int64_t index = 0; index < count; ++index) {
      fill(index, sound.data());
      resampled->append(sound.data(), field.bytes());
    }
    fill = [resampled, bytes = field.bytes()](int64_t index, void* to) {
      resampled->read(index * bytes, to, bytes);
    };
  }
  return std::make_shared<Listed>(field, count, std::move(fill));
}

}  // namespace nntrainer::app
