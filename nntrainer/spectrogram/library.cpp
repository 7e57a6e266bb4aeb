#include <algorithm>
#include <cmath>

#include "graph/leaf.h"
#include "layers/types/spectrogram.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "spectrogram/power_spectrum.h"

namespace nntrainer {
namespace {

constexpr int64_t kShortestWindow = 4;
constexpr int64_t kLongestWindow = 4096;
/// Added before the logarithm, so that silence has one.
constexpr double kFloor = 1e-6;

/// Triangles that peak at 1, on HTK's scale of mels.
Tensor mel_filters(const Framing& framing, int64_t bands, double rate) {
  const auto edge = [&](int64_t k) {
    const double share = static_cast<double>(k) / static_cast<double>(bands + 1);
    return 700 * (std::pow(1 + rate / 2 / 700, share) - 1);
  };
  const int64_t bins = framing.bins();
  const Tensor filters = Tensor::uninitialized({bins, bands});
  for (int64_t band = 0; band < bands; ++band) {
    const double low = edge(band);
    const double peak = edge(band + 1);
    const double high = edge(band + 2);
    for (int64_t bin = 0; bin < bins; ++bin) {
      const double hertz = rate / 2 * static_cast<double>(bin) / static_cast<double>(bins - 1);
      filters.data()[bin * bands + band] = static_cast<float>(
          std::max(0.0, std::min((hertz - low) / (peak - low), (high - hertz) / (high - peak))));
    }
  }
  return filters;
}

Values build(Scope& scope) {
  const Value sound = scope.input();
  if (sound.rank() != 4 || sound.dim(1) != 1 || sound.dim(2) != 1)
    throw invalid("the input is ", sound.dims(), ", but a sound is 1:1:samples");
  const int64_t rate = scope.integer("sample_rate");
  scope.set_sample_rate(rate);
  const Framing framing{scope.has("window") ? scope.integer("window") : rate / 40,
                        scope.has("hop") ? scope.integer("hop") : ceil_div(rate, 100)};
  const int64_t longest = std::min(kLongestWindow, sound.dim(3).value());
  if (framing.window < kShortestWindow || framing.window > longest) {
    throw invalid("a window of ", framing.window, " samples does not suit; use ", kShortestWindow,
                  " to ", longest);
  }
  if (scope.integer("bands") > framing.bins())
    throw scope.error("bands", "is more than the window's ", framing.bins(), " frequencies");
  const Tensor filters = mel_filters(framing, scope.integer("bands"), static_cast<double>(rate));
  return {log(linear(power_spectrum(sound, framing), constant(scope.graph(), filters)) + kFloor)};
}

}  // namespace
}  // namespace nntrainer

extern "C" const void* nntrainer_spectrogram() {
  static constexpr nntrainer::SpectrogramLibrary kCalls{nntrainer::build};
  return &kCalls;
}
