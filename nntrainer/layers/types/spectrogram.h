#pragma once

#include <string_view>

#include "layers/layer.h"

namespace nntrainer {

/// The optional library with the FFT, as `optional_library` gives it.
struct SpectrogramLibrary {
  static constexpr std::string_view kLibrary = "spectrogram";
  static constexpr std::string_view kJob = "spectrograms";
  Values (*build)(Scope& scope);
};

}  // namespace nntrainer
