#include "spectrogram/power_spectrum.h"

#include <kiss_fftr.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "base/error.h"
#include "graph/differentiate.h"
#include "graph/leaf.h"
#include "graph/op.h"
#include "ops/convolution.h"
#include "ops/elementwise.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

double turn(int64_t part, int64_t whole) {
  return 2 * std::numbers::pi * static_cast<double>(part % whole) / static_cast<double>(whole);
}

float hann(int64_t place, int64_t window) {
  return static_cast<float>(0.5 - 0.5 * std::cos(turn(place, window)));
}

/// The plain twin, which any engine runs: a filter for the cosine and the sine of each bin.
Value by_convolution(Value sound, const Framing& framing) {
  const int64_t bins = framing.bins();
  const int64_t size = framing.size();
  const Tensor waves = Tensor::uninitialized({1, framing.window, 1, 2 * bins});
  for (int64_t t = 0; t < framing.window; ++t) {
    const float weight = hann(t, framing.window);
    float* row = waves.data() + t * 2 * bins;
    for (int64_t k = 0; k < bins; ++k) {
      row[k] = static_cast<float>(weight * std::cos(turn(k * t, size)));
      row[bins + k] = static_cast<float>(weight * std::sin(turn(k * t, size)));
    }
  }
  const Value parts = convolution(channels_last(sound), constant(sound.graph(), waves), {},
                                  {{}, {framing.window, framing.hop}}, 1);
  const Value squares = parts * parts;
  return slice(squares, 3, 0, bins) + slice(squares, 3, bins, bins);
}

class PowerSpectrum final : public Op {
 public:
  explicit PowerSpectrum(const Framing& framing) : framing_(framing) {}

  std::string_view name() const override { return "power_spectrum"; }
  std::string attributes() const override { return cat(framing_.window, " ", framing_.hop); }

  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    const Dim frames = (inputs[0].dim(3) - framing_.window) / framing_.hop + 1;
    return {{DType::kF32, {inputs[0].dim(0), 1, frames, framing_.bins()}}};
  }

  // Hardly any model trains a layer ahead of its spectrogram, so the twin serves.
  Values gradient(const Backward& b) const override {
    return differentiate(by_convolution(b.x(), framing_), b.dy(), Values{b.x()}, add);
  }

  Kernel prepare(const Signature& signature) const override {
    const int64_t size = framing_.size();
    std::vector<float> window(framing_.window);
    for (int64_t t = 0; t < framing_.window; ++t) window[t] = hann(t, framing_.window);
    size_t plan_bytes = 0;
    kiss_fftr_alloc(static_cast<int>(size), 0, nullptr, &plan_bytes);
    const int64_t samples = signature.in(0)[3];
    const int64_t frames = signature.out()[2];
    const int64_t all = signature.out().count(0, 3);
    const int64_t numbers = 2 * size + 2;  // a frame and its transform

    const auto run = [=, hop = framing_.hop](const Call& call) {
      constexpr int64_t kFramesPerPlan = 256;
      call.workspace.pool.for_ranges(all, kFramesPerPlan, [&](int64_t k, int64_t end, int thread) {
        float* frame = call.workspace.local(thread);
        auto* waves = reinterpret_cast<kiss_fft_cpx*>(frame + size);
        size_t room = plan_bytes;
        kiss_fftr_cfg plan = kiss_fftr_alloc(static_cast<int>(size), 0, frame + numbers, &room);
        std::fill_n(frame, size, 0.0F);
        for (; k < end; ++k) {
          const float* sound = call.in(0) + k / frames * samples + k % frames * hop;
          float* power = call.out() + k * (size / 2 + 1);
          // Most frames of a short sound are the silence that fills it up.
          if (std::all_of(sound, sound + window.size(), [](float x) { return x == 0; })) {
            std::fill_n(power, size / 2 + 1, 0.0F);
            continue;
          }
          std::transform(window.begin(), window.end(), sound, frame, std::multiplies<>());
          kiss_fftr(plan, frame, waves);
          std::transform(waves, waves + size / 2 + 1, power,
                         [](kiss_fft_cpx z) { return z.r * z.r + z.i * z.i; });
        }
      });
    };
    // In time, a scalar transform is about worth the plain formula's vector work.
    return {run,
            {0, kernels::float_bytes(numbers) + static_cast<int64_t>(plan_bytes)},
            all * size * framing_.bins() * 4};
  }

 private:
  Framing framing_;
};

}  // namespace

int64_t Framing::size() const { return kiss_fftr_next_fast_size_real(static_cast<int>(window)); }

Value power_spectrum(Value sound, const Framing& framing) {
  return sound.graph().simplifies() ? emit<PowerSpectrum>({sound}, framing).output()
                                    : by_convolution(sound, framing);
}

}  // namespace nntrainer
