#include "kernels/convolution/common/convolution.h"

#include <algorithm>

#include "kernels/convolution/depthwise/depthwise.h"
#include "kernels/convolution/direct/convolution_direct.h"
#include "kernels/convolution/direct/convolution_interleaved.h"
#include "kernels/convolution/winograd/winograd.h"
#include "kernels/convolution/winograd/winograd_transforms.h"
#include "kernels/matrix/gemm_tiles.h"

namespace nntrainer::kernels {
namespace {

constexpr int64_t kScratchFloats = 640 * 1024;
constexpr double kImpossible = std::numeric_limits<double>::infinity();

// Costs are in vector multiply-adds. The overheads were fitted to timings on AVX2.

double vectors(int64_t floats) { return static_cast<double>(ceil_div(floats, gemm_tiles().lanes)); }

/// The pairs of an output pixel and a tap that fall on one image.
double taps_inside(const ConvolutionShape& shape) {
  const auto along = [](const WindowAxis& axis, int64_t extent) {
    double count = 0;
    for (int64_t tap = 0; tap < axis.size; ++tap) count += axis.outputs_inside(tap, extent).size();
    return count;
  };
  return along(shape.window.rows, shape.height) * along(shape.window.columns, shape.width);
}

double direct_cost(const Sweep& sweep) {
  const double width = vectors(sweep.width());
  // A tile that is one vector wide waits on its loads.
  const double products = taps_inside(sweep.shape) * sweep.depth() * std::max(width, 1.3);
  return sweep.shape.batch *
         (products + (20 + 15 * width) * sweep.target.height * sweep.target.width);
}

double winograd_cost(const Sweep& sweep) {
  if (!can_winograd(sweep.shape)) return kImpossible;
  const double width = vectors(sweep.width());
  const double tiles = sweep.shape.batch * ceil_div(sweep.target.height, winograd::kTile) *
                       ceil_div(sweep.target.width, winograd::kTile);
  const double products = width * winograd::kPoints * (sweep.depth() + 6);
  const double transforms = 500 * (vectors(sweep.depth()) + width);
  return tiles * (products + transforms) + 160 * width * sweep.depth();
}

double interleaved_cost(const Sweep& sweep) {
  if (!can_interleave(sweep)) return kImpossible;
  const double products = 1.2 * taps_inside(sweep.shape) * sweep.depth() * sweep.width();
  const double moves = 2.2 * gemm_tiles().lanes * (sweep.source.floats() + sweep.target.floats());
  // One set of images is one task, which leaves the other threads idle.
  return std::max(vectors(sweep.shape.batch), 1.5) * (products + moves);
}

}  // namespace

ConvolutionMethod convolution_method(ConvolutionPass pass, const ConvolutionShape& shape,
                                     bool frugal) {
  const Sweep sweep(shape, pass == ConvolutionPass::kInputGradient);
  // The direct method needs the least scratch, so another must be far faster to be worth its own.
  const double direct = direct_cost(sweep) / (frugal ? 1.5 : 1);
  const double winograd = winograd_cost(sweep);
  const double interleaved = interleaved_cost(sweep);
  if (direct <= std::min(winograd, interleaved)) return ConvolutionMethod::kDirect;
  return winograd < interleaved ? ConvolutionMethod::kWinograd : ConvolutionMethod::kInterleaved;
}

ConvolutionKernel convolution_kernel(ConvolutionPass pass, const ConvolutionShape& shape,
                                     bool frugal) {
  const bool weights = pass == ConvolutionPass::kWeightGradient;
  if (shape.pixels() == 0 && weights) {
    return {[count = shape.weights()](const ConvolutionOperands& operands, const Workspace&) {
      std::fill_n(operands.result, count, 0.0F);
    }};
  }
  if (is_depthwise(shape)) return depthwise_kernel(pass, shape);
  const int64_t scratch = frugal ? kScratchFloats / 2 : kScratchFloats;
  const Sweep sweep(shape, pass == ConvolutionPass::kInputGradient);
  switch (convolution_method(pass, shape, frugal)) {
    case ConvolutionMethod::kWinograd:
      return weights ? winograd_weight_gradient(shape, scratch) : winograd_sweep(sweep, scratch);
    case ConvolutionMethod::kInterleaved:
      return weights ? interleaved_weight_gradient(shape) : interleaved_sweep(sweep);
    default:
      return weights ? direct_weight_gradient(shape, scratch / 2)
                     : direct_sweep(sweep, scratch / 2);
  }
}

}  // namespace nntrainer::kernels
