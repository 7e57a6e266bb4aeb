#include <algorithm>

#include "base/error.h"
#include "data/audio/sound_file.h"
#include "data/preprocessing/folder_walk.h"
#include "data/preprocessing/readers.h"

namespace nntrainer {
namespace {

/// Each is cut to the model's input, or filled up with silence.
class Sounds final : public FileSamples {
 public:
  Sounds(const std::vector<std::string>& paths, const SampleRequest& request)
      : rate_(request.preprocessing.sample_rate) {
    layout_.inputs = {{paths.front(), DType::kF32, {sound_length(request)}}};
    list(paths, FileKind::kSound, request.labelled, request.memory_limit);
  }

  bool read(int64_t index, SampleBuffers sample) override {
    const std::span sound(static_cast<float*>(sample[0]), layout_.inputs[0].shape.count());
    if (!is_decoded_) decode_all(sound);
    int64_t range[2];
    offsets_.read(index * int64_t{sizeof(int64_t)}, range, sizeof range);
    decoded_.read(range[0], sound.data(), range[1] - range[0]);
    std::ranges::fill(sound.subspan((range[1] - range[0]) / sizeof(float)), 0.0F);
    return read_label(index, sample);
  }

 private:
  /// All at once, so that a damaged file is found before any work is done.
  void decode_all(std::span<float> room) {
    SoundDecoder decoder(rate_);
    decoded_ = {};
    offsets_ = {};
    for (int64_t index = 0;; ++index) {
      const int64_t offset = decoded_.size();
      offsets_.append(&offset, sizeof offset);
      if (index == size_) break;
      const std::string path = sample_file(index);
      try {
        decoded_.append(room.data(), decoder.decode(InputFile(path), room) * size_of(DType::kF32));
      } catch (const Error& error) {
        throw error.at(path);
      }
    }
    is_decoded_ = true;
  }

  int64_t rate_;
  bool is_decoded_ = false;
  Spool decoded_;
  Spool offsets_;  // of each sound there, and of the end
};

DatasetPtr open_sounds(const std::vector<std::string>& paths, const SampleRequest& request) {
  return std::make_shared<Sounds>(paths, request);
}

Resample resampler(int64_t to_rate) {
  return std::bind_front(&SoundDecoder::convert, std::make_shared<SoundDecoder>(to_rate));
}

}  // namespace
}  // namespace nntrainer

extern "C" const void* nntrainer_audio() {
  static constexpr nntrainer::AudioReader kCalls{nntrainer::open_sounds, nntrainer::resampler};
  return &kCalls;
}
