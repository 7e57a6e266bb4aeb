#include "kernels/convolution.h"

#include "kernels/convolution_direct.h"
#include "kernels/depthwise.h"
#include "kernels/winograd.h"
#include "kernels/winograd_transforms.h"

namespace nntrainer::kernels {
namespace {

constexpr int64_t kScratchFloats = 640 * 1024;

bool suits_winograd(const WindowAxis& axis) {
  return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
}

double taps_inside(const WindowAxis& axis, int64_t extent) {
  int64_t count = 0;
  for (int64_t tap = 0; tap < axis.size; ++tap) count += axis.outputs_inside(tap, extent).size();
  return static_cast<double>(count);
}

/// Compares costs for one pair of a channel and a filter, in multiply-adds. Those of the
/// transforms were measured.
bool winograd_pays(const Sweep& sweep) {
  constexpr double kFilterTransform = 120;
  constexpr double kTileTransform = 250;
  const ConvolutionShape& s = sweep.shape;
  if (s.groups > 1 || !suits_winograd(s.window.rows) || !suits_winograd(s.window.columns)) {
    return false;
  }
  const auto tiles = static_cast<double>(s.batch * ceil_div(sweep.target.height, winograd::kTile) *
                                         ceil_div(sweep.target.width, winograd::kTile));
  const double per_tile =
      winograd::kPoints + kTileTransform / s.channels + kTileTransform / s.filters;
  return tiles * per_tile + kFilterTransform <
         s.batch * taps_inside(s.window.rows, s.height) * taps_inside(s.window.columns, s.width);
}

}  // namespace

ConvolutionKernel convolution_kernel(ConvolutionPass pass, const ConvolutionShape& shape,
                                     bool frugal) {
  if (is_depthwise(shape)) return depthwise_kernel(pass, shape);
  const int64_t scratch = frugal ? kScratchFloats / 2 : kScratchFloats;
  const Sweep sweep(shape, pass == ConvolutionPass::kInputGradient);
  const bool winograd = winograd_pays(sweep);
  if (pass == ConvolutionPass::kWeightGradient) {
    return winograd ? winograd_weight_gradient(shape, scratch)
                    : direct_weight_gradient(shape, scratch / 2);
  }
  return winograd ? winograd_sweep(sweep, scratch) : direct_sweep(sweep, scratch / 2);
}

}  // namespace nntrainer::kernels
