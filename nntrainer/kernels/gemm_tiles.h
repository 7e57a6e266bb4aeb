#pragma once

#include "kernels/gemm.h"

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

struct GemmTiles {
  int64_t lanes;
  int64_t panel_width;
  /// Reads b from `panels`, in whole vectors. As it reads an element of a, it prefetches the same
  /// element of `upcoming`, which need not be valid memory.
  void (*multiply)(const Gemm& product, const Panels& panels, const MatrixView& upcoming);
  /// Panel after panel, each k rows of `panel_width`, with the last vector padded by zeros.
  void (*pack)(const MatrixView& b, int64_t k, int64_t n, float* packed);
};

/// For this processor.
const GemmTiles& gemm_tiles();

}  // namespace nntrainer::kernels
