#include "kernels/matrix/gemm.h"

#include <algorithm>

#include "base/shape.h"
#include "kernels/matrix/gemm_blocks.h"
#include "kernels/reduction/reduce.h"

namespace nntrainer::kernels {
namespace {

// Multiply-adds below which a task is not worth handing to another thread.
constexpr int64_t kWorkPerTask = 1 << 17;

/// Into how many parts `deep_gemm` cuts k.
int64_t deep_parts(int64_t m, int64_t n, int64_t k) {
  constexpr int64_t kMostParts = 16;
  constexpr int64_t kLeastDepth = 512;
  constexpr int64_t kMostPartialFloats = 1 << 17;
  return std::max<int64_t>(
      1, std::min({kMostParts, k / kLeastDepth, kMostPartialFloats / std::max<int64_t>(1, m * n)}));
}

}  // namespace

Gemm Gemm::block(int64_t row, int64_t rows, int64_t column, int64_t columns) const {
  Gemm block = *this;
  block.m = rows;
  block.n = columns;
  block.a = a.from(row, 0);
  block.b = b.from(0, column);
  block.c += row * c_stride + column;
  if (bias != nullptr) block.bias += column;
  if (addend != nullptr) block.addend += row * c_stride + column;
  return block;
}

Gemm Gemm::part(int64_t first, int64_t depth) const {
  Gemm part{m, n, depth, a.from(0, first), b.from(first, 0), c, c_stride, accumulate || first > 0};
  part.narrow = narrow;
  if (first == 0) part.bias = bias;
  if (first + depth == k) {
    part.addend = addend;
    part.low = low;
    part.high = high;
  }
  return part;
}

void gemm(const Gemm& product, float* scratch) {
  multiply_in_blocks(product, choose_blocking(product), scratch);
}

void gemm(const Gemm& product, const Workspace& workspace) {
  // Cutting c changes no bits, so here the thread count may decide. Each band of rows packs b
  // again and each band of columns reads a again, so the longer side is cut, and not finely.
  const Blocking blocking = choose_blocking(product);
  const int threads = workspace.pool.threads();
  const int64_t wanted =
      std::min<int64_t>(4 * threads, product.m * product.n * product.k / kWorkPerTask);
  if (threads == 1 || wanted <= 1) return multiply_in_blocks(product, blocking, workspace.local(0));
  const int64_t panel = gemm_tiles().panel_width;
  int64_t down = 1;
  int64_t across = 1;
  while (down * across < wanted) {
    const bool large = down * across >= threads;
    const int64_t rows = product.m / down;
    const int64_t columns = product.n / across;
    if (large && rows < 512 && columns < 2 * kBlockColumns) break;
    (columns >= 2 * kBlockColumns || (rows < columns && columns >= 2 * panel) ? across : down) *= 2;
  }
  const int64_t rows = round_up(ceil_div(product.m, down), kTileRows);
  const int64_t columns = round_up(ceil_div(product.n, across), panel);
  across = ceil_div(product.n, columns);
  workspace.pool.for_each(ceil_div(product.m, rows) * across, [&](int64_t task, int thread) {
    const int64_t row = task / across * rows;
    const int64_t column = task % across * columns;
    multiply_in_blocks(product.block(row, std::min(rows, product.m - row), column,
                                     std::min(columns, product.n - column)),
                       blocking, workspace.local(thread));
  });
}

int64_t packed_floats(int64_t k, int64_t n, const NarrowProducts* narrow) {
  if (narrow != nullptr) return narrow->packed_floats(k, n);
  return k * round_up(n, gemm_tiles().panel_width);
}

void pack(const MatrixView& b, int64_t k, int64_t n, float* packed, const NarrowProducts* narrow) {
  (narrow != nullptr ? narrow->pack : gemm_tiles().pack)(b, k, n, packed);
}

void gemm_packed(const Gemm& product, const float* packed, std::span<const float> next) {
  if (product.narrow != nullptr) return product.narrow->gemm_packed(product, packed, next);
  const int64_t width = gemm_tiles().panel_width;
  multiply_cached(product, {packed, width, width * product.k}, next);
}

void gemm_in_place(const Gemm& product, std::span<const float> next) {
  multiply_cached(product, {product.b.data, product.b.row_stride, gemm_tiles().panel_width}, next);
}

ScratchSize deep_gemm_scratch(int64_t m, int64_t n, int64_t k, const NarrowProducts* narrow) {
  const int64_t parts = deep_parts(m, n, k);
  return {parts == 1 ? 0 : float_bytes(parts * m * n),
          float_bytes(gemm_scratch_floats(m, n, k, narrow))};
}

void deep_gemm(const Gemm& product, const Workspace& workspace) {
  const int64_t parts = deep_parts(product.m, product.n, product.k);
  if (parts == 1) return gemm(product, workspace);
  const int64_t size = product.m * product.n;
  workspace.pool.for_each(parts, [&](int64_t index, int thread) {
    const int64_t first = product.k * index / parts;
    Gemm part = product.part(first, product.k * (index + 1) / parts - first);
    part.c = workspace.shared() + index * size;
    part.accumulate = false;
    gemm(part, workspace.local(thread));
  });
  // So few terms need no scratch of their own.
  sum({1, parts, size}, workspace.shared(), product.c, workspace);
}

}  // namespace nntrainer::kernels
