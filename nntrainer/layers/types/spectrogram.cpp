#include "layers/types/spectrogram.h"

#include "base/system/optional_library.h"

namespace nntrainer {

std::vector<LayerType> spectrogram_layers() {
  return {{"mel_spectrogram",
           "Turns a sound of 1:1:samples into the logarithms of its energies, 1:frames:bands.",
           {{"sample_rate", Kind::kCount, "16000", "in hertz; audio files are resampled to it"},
            {"window", Kind::kCount, kOptional, "the samples in a frame; by default 25 ms"},
            {"hop", Kind::kCount, kOptional, "from one frame to the next; by default 10 ms"},
            {"bands", Kind::kCount, "40", "evenly spaced in mels, up to half the sample rate"}},
           [](Scope& scope) { return optional_library<SpectrogramLibrary>().build(scope); }}};
}

}  // namespace nntrainer
