#pragma once

#include "kernels/matrix/gemm.h"
#include "kernels/simd/prefetcher.h"

namespace nntrainer::kernels {

// The vector code under gemm.h. A register tile is `kTileRows` rows of c by one panel of columns.
// Each element of c is one chain of multiply-adds along k, whatever tile it falls in.

inline constexpr int64_t kTileRows = 6;

/// Where the panels of b are: packed one after another, or still in b's own rows.
struct Panels {
  const float* data;
  int64_t row_stride;
  int64_t panel_stride;
};

/// What a product prefetches as it goes. None of it need be valid memory.
struct Prefetches {
  /// The first tiles of a strip prefetch the elements of this that match those they read of a.
  MatrixView a{};
  /// For the other tiles, or for all if `a` is empty.
  Prefetcher* other = nullptr;
};

struct GemmTiles {
  int64_t lanes;
  int64_t panel_width;
  /// Reads b from `panels`, in whole vectors.
  void (*multiply)(const Gemm& product, const Panels& panels, const Prefetches& upcoming);
  /// For `kTileRows` rows by whole panels of a b with contiguous rows: multiplies, and leaves b
  /// packed for the other rows, with the stores hidden among the multiply-adds.
  void (*multiply_and_pack)(const Gemm& product, float* packed, Prefetcher* next);
  /// Panel after panel, each k rows of `panel_width`, with the last vector padded by zeros.
  void (*pack)(const MatrixView& b, int64_t k, int64_t n, float* packed);
};

/// For this processor.
const GemmTiles& gemm_tiles();

}  // namespace nntrainer::kernels
