#include "layers/layer.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

// Both work on N:H:W:C, like the convolutions that usually stand on both sides.

Value repeat_pixels(Value x, int64_t down, int64_t across) {
  const Dims& d = x.dims();
  const Value spread = broadcast_to(reshape(x, {d[0], d[1], 1, d[2], 1, d[3]}),
                                    {d[0], d[1], down, d[2], across, d[3]});
  return reshape(spread, {d[0], d[1] * down, d[2] * across, d[3]});
}

/// Pixels are squares sampled at their centres: PyTorch's align_corners = False.
Value interpolate(Value x, int axis, int64_t factor) {
  if (factor == 1) return x;
  const Dim length = x.dim(axis) * factor;
  const auto last = static_cast<double>(x.dim(axis).value() - 1);
  const Value centres = cast(iota(x.graph(), length), DType::kF32) + 0.5;
  const Value source = clamp(centres / static_cast<double>(factor) - 0.5, 0, last);
  const Value before = cast(cast(source, DType::kI32), DType::kF32);
  Dims along(x.rank() - axis, 1);
  along[0] = length;
  const Value share = reshape(source - before, along);
  return gather(x, before, axis) * (1 - share) +
         gather(x, clamp(before + 1, 0, last), axis) * share;
}

Values upsample2d(Scope& scope) {
  const Value x = channels_last(scope.input());
  const auto [down, across] = scope.pair("kernel_size");
  return {channels_first(scope.word("upsample") == "nearest"
                             ? repeat_pixels(x, down, across)
                             : interpolate(interpolate(x, 2, across), 1, down))};
}

}  // namespace

std::vector<LayerType> upsample_layers() {
  return {{"upsample2d",
           "Enlarges images by whole factors.",
           {{"upsample", Kind::kChoice, kRequired, "how new pixels are made", "nearest bilinear"},
            {"kernel_size", Kind::kPair, kRequired, "the factors"}},
           upsample2d}};
}

}  // namespace nntrainer
