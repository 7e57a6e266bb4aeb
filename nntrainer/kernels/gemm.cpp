#include "kernels/gemm.h"

#include <algorithm>
#include <cstring>

#include "base/shape.h"
#include "kernels/gemm_tiles.h"
#include "kernels/reduce.h"

namespace nntrainer::kernels {
namespace {

// A block of b is packed to stay in a second-level cache of 512 KiB while the rows of a go past.
constexpr int64_t kBlockDepth = 256;
constexpr int64_t kBlockColumns = 256;
// Rows of a transposed a that are gathered at once: whole cache lines, and whole tiles.
constexpr int64_t kGatheredRows = 48;
// Strides from here up crowd a few cache sets, so such operands are not read where they lie.
constexpr int64_t kLongStride = 128;
// With one strip of rows each element of b is used once, so b is streamed a few rows at a time.
constexpr int64_t kStreamedDepth = 16;
// Multiply-adds below which a task is not worth handing to another thread.
constexpr int64_t kWorkPerTask = 1 << 17;

/// Equal pieces of at most `limit`, rounded up to `multiple`.
int64_t piece_size(int64_t total, int64_t limit, int64_t multiple) {
  return total <= limit ? std::max<int64_t>(total, 1)
                        : round_up(ceil_div(total, ceil_div(total, limit)), multiple);
}

/// How k is cut. This alone decides the order of additions, so it looks at the whole product.
struct Blocking {
  bool streams_b;
  int64_t depth;

  explicit Blocking(const Gemm& p)
      : streams_b(p.m <= kTileRows && p.b.column_stride == 1 && p.b.row_stride >= kLongStride),
        depth(streams_b ? kStreamedDepth : piece_size(p.k, kBlockDepth, 4)) {}
};

/// The part of a that is read after the part at hand: the next strip, or the next block of k.
MatrixView upcoming(const Gemm& p) {
  return p.a.column_stride == 1 ? p.a.from(kTileRows, 0) : p.a.from(0, p.k);
}

void gather_strips(const MatrixView& a, int64_t rows, int64_t k, float* strips) {
  for (int64_t i = 0; i < k; ++i) {
    const float* from = a.from(0, i).data;
    for (int64_t row = 0; row < rows; row += kTileRows) {
      std::memcpy(strips + row * k + i * kTileRows, from + row, kTileRows * sizeof(float));
    }
  }
}

void multiply_panels(const GemmTiles& tiles, const Gemm& p, const Panels& panels, float* strips) {
  const bool gathers =
      p.a.row_stride == 1 && p.a.column_stride >= kLongStride && p.n > tiles.panel_width;
  const int64_t gathered = gathers ? p.m / kTileRows * kTileRows : 0;
  for (int64_t first = 0; first < gathered; first += kGatheredRows) {
    const int64_t rows = std::min(kGatheredRows, gathered - first);
    gather_strips(p.a.from(first, 0), rows, p.k, strips);
    for (int64_t row = 0; row < rows; row += kTileRows) {
      Gemm strip = p.block(first + row, kTileRows, 0, p.n);
      strip.a = {strips + row * p.k, 1, kTileRows};
      const bool last = first + kGatheredRows >= gathered;
      tiles.multiply(strip, panels,
                     last ? p.a.from(row, p.k) : p.a.from(first + kGatheredRows + row, 0));
    }
  }
  const Gemm rest = p.block(gathered, p.m - gathered, 0, p.n);
  tiles.multiply(rest, panels, upcoming(rest));
}

void multiply_block(const GemmTiles& tiles, const Gemm& p, bool streams_b, float* scratch) {
  float* packed = scratch + round_up(std::min(p.m, kGatheredRows) * p.k, 16);
  const bool in_place =
      streams_b || (p.b.column_stride == 1 && p.b.row_stride < kLongStride && p.m <= kGatheredRows);
  const int64_t unpacked = in_place ? p.n / tiles.lanes * tiles.lanes : 0;
  if (unpacked > 0)
    multiply_panels(tiles, p.block(0, p.m, 0, unpacked),
                    {p.b.data, p.b.row_stride, tiles.panel_width}, scratch);
  if (unpacked == p.n) return;
  const Gemm rest = p.block(0, p.m, unpacked, p.n - unpacked);
  tiles.pack(rest.b, rest.k, rest.n, packed);
  multiply_panels(tiles, rest, {packed, tiles.panel_width, tiles.panel_width * p.k}, scratch);
}

void multiply(const Gemm& p, const Blocking& blocking, float* scratch) {
  const GemmTiles& tiles = gemm_tiles();
  // Few rows leave little to gain from a wide block, and a narrow one is packed within the cache.
  const int64_t widest =
      p.m <= kGatheredRows && p.a.column_stride == 1 ? kBlockColumns / 2 : kBlockColumns;
  const int64_t width = blocking.streams_b ? p.n : piece_size(p.n, widest, tiles.panel_width);
  for (int64_t column = 0; column < p.n; column += width) {
    const Gemm columns = p.block(0, p.m, column, std::min(width, p.n - column));
    for (int64_t first = 0; first == 0 || first < p.k; first += blocking.depth) {
      multiply_block(tiles, columns.part(first, std::min(blocking.depth, p.k - first)),
                     blocking.streams_b, scratch);
    }
  }
}

/// Into how many parts `deep_gemm` cuts k.
int64_t deep_parts(int64_t m, int64_t n, int64_t k) {
  constexpr int64_t kMostParts = 16;
  constexpr int64_t kMostPartialFloats = 1 << 17;
  return std::max<int64_t>(1, std::min({kMostParts, k / (2 * kBlockDepth),
                                        kMostPartialFloats / std::max<int64_t>(1, m * n)}));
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
  if (first == 0) part.bias = bias;
  if (first + depth == k) {
    part.addend = addend;
    part.low = low;
    part.high = high;
  }
  return part;
}

int64_t gemm_scratch_floats(int64_t m, int64_t n, int64_t k) {
  const int64_t depth = std::min(k, kBlockDepth);
  return round_up(std::min(m, kGatheredRows) * depth, 16) +
         packed_floats(depth, std::min(n, kBlockColumns));
}

void gemm(const Gemm& product, float* scratch) { multiply(product, Blocking(product), scratch); }

void gemm(const Gemm& product, const Workspace& workspace) {
  // Cutting c changes no bits, so here the thread count may decide. Each band of rows packs b
  // again and each band of columns reads a again, so the longer side is cut, and not finely.
  const Blocking blocking(product);
  const int threads = workspace.pool.threads();
  const int64_t wanted =
      std::min<int64_t>(4 * threads, product.m * product.n * product.k / kWorkPerTask);
  if (threads == 1 || wanted <= 1) return multiply(product, blocking, workspace.local(0));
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
    multiply(product.block(row, std::min(rows, product.m - row), column,
                           std::min(columns, product.n - column)),
             blocking, workspace.local(thread));
  });
}

int64_t packed_floats(int64_t k, int64_t n) { return k * round_up(n, gemm_tiles().panel_width); }

void pack(const MatrixView& b, int64_t k, int64_t n, float* packed) {
  gemm_tiles().pack(b, k, n, packed);
}

void gemm_packed(const Gemm& product, const float* packed) {
  const GemmTiles& tiles = gemm_tiles();
  tiles.multiply(product, {packed, tiles.panel_width, tiles.panel_width * product.k},
                 upcoming(product));
}

ScratchSize deep_gemm_scratch(int64_t m, int64_t n, int64_t k) {
  const int64_t parts = deep_parts(m, n, k);
  return {parts == 1 ? 0 : float_bytes(parts * m * n), float_bytes(gemm_scratch_floats(m, n, k))};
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
