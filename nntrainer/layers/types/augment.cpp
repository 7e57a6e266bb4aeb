#include <cmath>
#include <utility>

#include "layers/layer.h"
#include "layers/steps.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/random.h"
#include "ops/reduce.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

constexpr int kHeight = 2;
constexpr int kWidth = 3;

/// From `low` to `high`, one for each sample. `what` tells the draws of a layer apart.
Value draw(Scope& scope, std::string_view what, double low, double high) {
  const Dims each_sample = {scope.input().dim(0), 1, 1, 1};
  return random_uniform(scope.random_key(), cat(scope.name(), " ", what), each_sample) *
             (high - low) +
         low;
}

/// 0, 1, 2... along that axis.
Value places(Value x, int axis) {
  Dims along(x.rank(), 1);
  along[axis] = x.dim(axis);
  return reshape(cast(iota(x.graph(), x.dim(axis)), DType::kF32), along);
}

Value extent(Scope& scope, Value x, int axis) {
  const Value lengths = scope.steps().lengths(x.dim(axis));
  return lengths ? lengths : dim_value(x.graph(), x.dim(axis));
}

/// A sound is one row, and a spectrogram or a recording has a row for each moment.
int time_axis(Value x) { return x.dim(kHeight) == 1 ? kWidth : kHeight; }

Value clamped(Value place, Value count) {
  return minimum(maximum(place, scalar_like(place, 0)), count - 1);
}

Value shift_in_time(Scope& scope, Value x) {
  const int axis = time_axis(x);
  const Value count = extent(scope, x, axis);
  const double reach = scope.real("shift");
  const Value source = places(x, axis) - floor(draw(scope, "shift", -reach, reach) * count + 0.5);
  const Value inside = clamped(source, count);
  const Value y = gather_elements(x, inside, axis);
  return axis == kWidth ? where(equal(source, inside), y, scalar_like(y, 0)) : y;
}

Value add_noise(Scope& scope, Value x) {
  const double reach = scope.real("deviation") * std::sqrt(3.0);
  return x + (random_uniform(scope.random_key(), scope.name(), x.dims()) * (2 * reach) - reach);
}

Value sample_mean(Scope& scope, Value x) {
  const Value count = scope.steps().elements(x);
  return count ? sum(scope.steps().fill(x, 0), {1, 2, 3}) / count : mean(x, {1, 2, 3});
}

Value mask_stretches(Scope& scope, Value x) {
  const Value filler = sample_mean(scope, x);
  const int time = time_axis(x);
  for (const auto& [key, axis] : {std::pair{"time", time}, {"bands", kHeight + kWidth - time}}) {
    const Value count = extent(scope, x, axis);
    const Value length = floor(draw(scope, key, 0, scope.real(key)) * count + 0.5);
    const Value from_start =
        places(x, axis) - floor(draw(scope, cat(key, " start"), 0, 1) * (count - length + 1));
    x = where(logical_and(less_equal(scalar_like(x, 0), from_start), less(from_start, length)),
              filler, x);
  }
  return x;
}

Value crop(Scope& scope, Value x) {
  if (scope.real("scale") > 1) throw scope.error("scale", "is a share of the area; use at most 1");
  const Value side = sqrt(draw(scope, "scale", scope.real("scale"), 1));
  const double reach = std::abs(std::log(scope.real("ratio"))) / 2;
  const Value stretch = exp(draw(scope, "ratio", -reach, reach));
  for (const int axis : {kHeight, kWidth}) {
    const Value count = extent(scope, x, axis);
    const Value share =
        minimum(axis == kWidth ? side * stretch : side / stretch, scalar_like(x, 1));
    const Value start = draw(scope, cat(axis), 0, 1) * (1 - share) * count;
    const Value source = clamped(start + (places(x, axis) + 0.5) * share - 0.5, count);
    const Value before = gather_elements(x, floor(source), axis);
    const Value after = gather_elements(x, clamped(floor(source) + 1, count), axis);
    x = before + (after - before) * (source - floor(source));
  }
  return x;
}

/// Each is relative to the photo's own levels, so it means the same after `mean` and `std`.
Value jitter_colours(Scope& scope, Value x) {
  const auto change = [&](std::string_view key) {
    return draw(scope, key, -scope.real(key), scope.real(key));
  };
  const Value level = sample_mean(scope, x);
  const Value spread = sqrt(sample_mean(scope, (x - level) * (x - level)) + 1e-12);
  x = x + (x - mean(x, {1})) * change("saturation");
  return x + (x - level) * change("contrast") + 2 * spread * change("brightness");
}

LayerType in_training(const char* name, const char* help, Keys keys,
                      Value (*apply)(Scope&, Value)) {
  return {name, help, std::move(keys), [=](Scope& scope) {
            const Value y = apply(scope, scope.input());  // which checks the keys in either mode
            return Values{scope.training() ? y : scope.input()};
          }};
}

}  // namespace

std::vector<LayerType> augment_layers() {
  return {
      in_training("preprocess_time_shift",
                  "In training, moves each sample in time. Silence follows into a sound, and the "
                  "edge row into a spectrogram or a recording.",
                  {{"shift", Kind::kFraction, "0.1", "the largest, as a share of the length"}},
                  shift_in_time),
      in_training("preprocess_noise", "In training, adds uniform white noise.",
                  {{"deviation", Kind::kNonNegative, "0.005", "of the noise"}}, add_noise),
      in_training("preprocess_mask",
                  "In training, replaces a stretch of time and a stretch of bands or columns with "
                  "the sample's mean.",
                  {{"time", Kind::kFraction, "0.1", "the longest stretch, as a share"},
                   {"bands", Kind::kFraction, "0.1", "the widest stretch, as a share"}},
                  mask_stretches),
      in_training("preprocess_crop",
                  "In training, scales a random part of each image up to the whole, bilinearly.",
                  {{"scale", Kind::kPositive, "0.6", "the least share of the area"},
                   {"ratio", Kind::kPositive, "1.33", "the most that width and height may differ"}},
                  crop),
      in_training("preprocess_color", "In training, changes each image's colours at random.",
                  {{"brightness", Kind::kFraction, "0.2",
                    "the largest shift, as a share of twice the image's deviation"},
                   {"contrast", Kind::kFraction, "0.2", "the largest change, as a share"},
                   {"saturation", Kind::kFraction, "0.2", "likewise"}},
                  jitter_colours),
  };
}

}  // namespace nntrainer
