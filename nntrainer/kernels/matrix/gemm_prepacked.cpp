#include "kernels/matrix/gemm_prepacked.h"

#include <algorithm>

#include "kernels/matrix/gemm_blocks.h"

namespace nntrainer::kernels {
namespace {

// With more rows, packing hides among the multiply-adds, and doing it ahead was measured no faster.
constexpr int64_t kMostRows = 32;
// A smaller b is in the cache, and mostly read where it lies.
constexpr int64_t kFewestFloats = 1 << 14;
// A band of b is wide enough for the widest tile, and a slice of it stays in the cache.
constexpr int64_t kBandColumns = 128;

void multiply_band(const Gemm& band, const Blocking& blocking, const float* packed) {
  const GemmTiles& tiles = gemm_tiles();
  const int64_t width = tiles.panel_width;
  const int64_t panels = ceil_div(band.n, width);
  // The swapped product adds its bias last.
  const bool adds_late = blocking.form == Blocking::Form::kSwapped && band.bias != nullptr;
  for (int64_t first = 0; first < band.k; first += blocking.depth) {
    Gemm slice = band.part(first, std::min(blocking.depth, band.k - first));
    if (adds_late) slice.bias = nullptr;
    const int64_t next = first + slice.k < band.k ? first + slice.k : panels * band.k;
    Prefetcher ahead({packed + next * width, slice.k * width, panels, band.k * width},
                     ceil_div(band.m, kTileRows) * panels, slice.k);
    tiles.multiply(slice, {packed + first * width, width, band.k * width}, {.other = &ahead});
  }
  for (int64_t row = 0; adds_late && row < band.m; ++row) {
    for (int64_t i = 0; i < band.n; ++i) band.c[row * band.c_stride + i] += band.bias[i];
  }
}

}  // namespace

bool prepacking_pays(const Gemm& product) {
  const Blocking::Form form = choose_blocking(product).form;
  return product.m <= kMostRows && product.k * product.n >= kFewestFloats &&
         form != Blocking::Form::kStreamed && form != Blocking::Form::kSwapped;
}

void gemm_prepacked(const Gemm& product, const float* packed, ThreadPool& pool) {
  const Blocking blocking = choose_blocking(product);
  Gemm whole = product;
  whole.b = {packed, 0, 0};
  pool.for_ranges(ceil_div(whole.n, kBandColumns), 1, [&](int64_t band, int64_t end, int) {
    for (; band < end; ++band) {
      const int64_t column = band * kBandColumns;
      multiply_band(whole.block(0, whole.m, column, std::min(kBandColumns, whole.n - column)),
                    blocking, packed + column * whole.k);
    }
  });
}

}  // namespace nntrainer::kernels
