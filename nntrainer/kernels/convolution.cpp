#include "kernels/convolution.h"

#include <algorithm>

namespace nntrainer::kernels {
namespace {

/// Calls `visit(x, weight, y)` with the offsets of the three factors of every product.
template <typename Visit>
void for_products(const ConvolutionShape& s, const Visit& visit) {
  const WindowAxis& rows = s.window.rows;
  const WindowAxis& columns = s.window.columns;
  const int64_t channels = s.group_channels();
  const int64_t filters = s.group_filters();
  for (int64_t pixel = 0; pixel < s.out_pixels(); ++pixel) {
    const int64_t image = pixel / s.out_width() / s.out_height();
    for (int64_t tap = 0; tap < s.window.taps(); ++tap) {
      const int64_t row = rows.source(pixel / s.out_width() % s.out_height(), tap / columns.size);
      const int64_t column = columns.source(pixel % s.out_width(), tap % columns.size);
      if (row < 0 || row >= s.height || column < 0 || column >= s.width) continue;
      const int64_t x = ((image * s.height + row) * s.width + column) * s.channels;
      for (int64_t g = 0; g < s.groups; ++g) {
        for (int64_t c = 0; c < channels; ++c) {
          for (int64_t f = g * filters; f < (g + 1) * filters; ++f) {
            visit(x + g * channels + c, (tap * channels + c) * s.filters + f,
                  pixel * s.filters + f);
          }
        }
      }
    }
  }
}

}  // namespace

ConvolutionKernel convolution_kernel(ConvolutionPass pass, const ConvolutionShape& s,
                                     bool /*frugal*/) {
  return {[=](const ConvolutionOperands& o, const Workspace& /*workspace*/) {
    if (pass == ConvolutionPass::kWeightGradient) {
      std::fill_n(o.result, s.weights(), 0.0F);
      for_products(
          s, [&](int64_t x, int64_t w, int64_t y) { o.result[w] += o.first[x] * o.second[y]; });
      return;
    }
    const bool forward = pass == ConvolutionPass::kForward;
    const int64_t width = forward ? s.filters : s.channels;
    for (int64_t i = 0; i < (forward ? s.out_pixels() : s.pixels()) * width; ++i) {
      o.result[i] = o.epilogue.bias != nullptr ? o.epilogue.bias[i % width] : 0;
    }
    for_products(s, [&](int64_t x, int64_t w, int64_t y) {
      o.result[forward ? y : x] += o.first[forward ? x : y] * o.second[w];
    });
  }};
}

}  // namespace nntrainer::kernels
