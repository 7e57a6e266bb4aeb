#include "kernels/convolution/common/sweep.h"

#include "kernels/matrix/gemm_tiles.h"

namespace nntrainer::kernels {

Sweep::Sweep(const ConvolutionShape& convolution, bool is_adjoint)
    : shape(convolution),
      adjoint(is_adjoint),
      source{shape.height, shape.width, shape.channels},
      target{shape.out_height(), shape.out_width(), shape.filters} {
  if (adjoint) std::swap(source, target);
}

int64_t Sweep::worthwhile_tasks() const {
  constexpr int64_t kTaskProducts = 1 << 19;  // about ten microseconds
  const int64_t products = shape.weights() / width() * round_up(width(), gemm_tiles().lanes);
  return even_count(shape.out_pixels() / ceil_div(kTaskProducts, products));
}

void Sweep::pack(const float* weight, int64_t group, Interval depths, Interval columns,
                 float* packed) const {
  const GemmTiles& tiles = gemm_tiles();
  const int64_t taps = shape.window.taps();
  const int64_t tap_step = shape.group_channels() * shape.filters;
  weight += group * shape.group_filters();
  for (int64_t tap = 0; tap < taps; ++tap, packed += depths.size() * tiles.panel_width) {
    const MatrixView matrix{weight + (adjoint ? taps - 1 - tap : tap) * tap_step, shape.filters, 1};
    tiles.pack((adjoint ? matrix.transposed() : matrix).from(depths.begin, columns.begin),
               depths.size(), columns.size(), packed);
  }
}

}  // namespace nntrainer::kernels
