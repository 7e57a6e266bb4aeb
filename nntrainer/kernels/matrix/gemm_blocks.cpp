#include "kernels/matrix/gemm_blocks.h"

#include <algorithm>
#include <cstring>
#include <optional>

namespace nntrainer::kernels {
namespace {

using enum Blocking::Form;

constexpr int64_t kBlockFloats = kBlockDepth * kBlockColumns;
// Shallower blocks are this wide.
constexpr int64_t kWideColumns = 512;
// Narrow blocks are this deep. Their few tiles can prefetch a strip of a only if it has whole rows.
constexpr int64_t kGreatestDepth = 512;
// Up to so many rows of a, fetching and packing b takes a large share of the time.
constexpr int64_t kFewRows = 64;
// A b of this many floats or more is taken not to be in the second-level cache.
constexpr int64_t kUncachedFloats = kBlockFloats;
// Packing a transposed b takes as long as multiplying it by about this many rows.
constexpr int64_t kPackingRows = 8;
// Rows of a transposed a that are gathered at once, in whole tiles.
constexpr int64_t kGatheredRows = 24;
// Strides from here up crowd a few cache sets, so such operands are not read where they lie.
constexpr int64_t kLongStride = 128;
// Rows at a multiple of this stride all fall in the same one or two sets of the first-level cache.
constexpr int64_t kCollidingStride = 512;
// With one strip of rows each element of b is used once, so b is streamed a few rows at a time.
constexpr int64_t kStreamedDepth = 16;
// With few rows a block is small, to leave room in the cache for the next one.
constexpr int64_t kShallowDepth = 64;

/// Equal pieces of at most `limit`, rounded up to `multiple`.
int64_t piece_size(int64_t total, int64_t limit, int64_t multiple) {
  return total <= limit ? std::max<int64_t>(total, 1)
                        : round_up(ceil_div(total, ceil_div(total, limit)), multiple);
}

/// The part of a that is read after the part at hand: the next strip, or the next block of k.
MatrixView next_of_a(const Gemm& p) {
  return p.a.column_stride == 1 ? p.a.from(kTileRows, 0) : p.a.from(0, p.k);
}

Runs runs_of_b(const Gemm& p) {
  if (p.b.column_stride == 1) return {p.b.data, p.n, p.k, p.b.row_stride};
  return {p.b.data, p.k, p.n, p.b.column_stride};
}

int64_t tile_count(const Gemm& p) {
  return ceil_div(p.m, kTileRows) * ceil_div(p.n, gemm_tiles().panel_width);
}

/// `a` is a copy, or every store would make the compiler read it again.
void gather_strips(const MatrixView a, int64_t rows, int64_t k, float* strips) {
  constexpr int64_t kStepsAtOnce = 8;
  for (int64_t first = 0; first < k; first += kStepsAtOnce) {
    const int64_t steps = std::min(kStepsAtOnce, k - first);
    for (int64_t row = 0; row < rows; row += kTileRows) {
      const float* from = a.from(row, first).data;
      float* to = strips + row * k + first * kTileRows;
#pragma GCC unroll 4
      for (int64_t i = 0; i < steps; ++i, from += a.column_stride, to += kTileRows)
        std::memcpy(to, from, kTileRows * sizeof(float));
    }
  }
}

/// Multiplies one block. The scratch holds strips of a, then the packed b.
class Block {
 public:
  Block(const Gemm& p, Prefetcher* next_of_b, float* scratch)
      : next_of_b_(next_of_b),
        strips_(scratch),
        packed_(scratch + round_up(std::min(p.m, kGatheredRows) * p.k, 16)) {}

  void multiply(const Gemm& p, Blocking::Form form) const {
    int64_t done = 0;
    if (form == kPackedInPassing) {
      done = p.n / tiles_.panel_width * tiles_.panel_width;
      tiles_.multiply_and_pack(p.block(0, kTileRows, 0, done), packed_, next_of_b_);
      by_panels(p.block(kTileRows, p.m - kTileRows, 0, done), packed_panels(p));
    } else if (form == kStreamed ||
               (p.b.column_stride == 1 && p.b.row_stride < kLongStride && p.m <= kFewRows)) {
      done = p.n / tiles_.lanes * tiles_.lanes;
      by_panels(p.block(0, p.m, 0, done), {p.b.data, p.b.row_stride, tiles_.panel_width});
    }
    if (done == p.n) return;
    const Gemm rest = p.block(0, p.m, done, p.n - done);
    tiles_.pack(rest.b, rest.k, rest.n, packed_);
    by_panels(rest, packed_panels(p));
  }

 private:
  Panels packed_panels(const Gemm& p) const {
    return {packed_, tiles_.panel_width, tiles_.panel_width * p.k};
  }

  /// Copying a strip of a pays only if enough panels use it.
  void by_panels(const Gemm& p, const Panels& panels) const {
    if (p.n == 0) return;
    if (p.a.row_stride == 1 && p.a.column_stride >= kLongStride && p.m >= kTileRows &&
        p.n > 2 * tiles_.panel_width) {
      return with_gathered_strips(p, panels);
    }
    if (p.a.column_stride == 1 && p.a.row_stride % kCollidingStride == 0 && p.m > kFewRows &&
        p.n >= 8 * tiles_.panel_width) {
      return with_copied_strips(p, panels);
    }
    const bool a_is_cached = next_of_b_ != nullptr && p.a.column_stride == 1;
    tiles_.multiply(p, panels, {a_is_cached ? MatrixView{} : next_of_a(p), next_of_b_});
  }

  void with_gathered_strips(const Gemm& p, const Panels& panels) const {
    const int64_t whole = p.m / kTileRows * kTileRows;
    for (int64_t first = 0; first < whole; first += kGatheredRows) {
      const int64_t rows = std::min(kGatheredRows, whole - first);
      gather_strips(p.a.from(first, 0), rows, p.k, strips_);
      const bool last = first + kGatheredRows >= whole;
      const MatrixView next = last ? next_of_a(p) : p.a.from(first + kGatheredRows, 0);
      for (int64_t row = 0; row < rows; row += kTileRows) {
        Gemm strip = p.block(first + row, kTileRows, 0, p.n);
        strip.a = {strips_ + row * p.k, 1, kTileRows};
        tiles_.multiply(strip, panels, {next.from(row, 0), next_of_b_});
      }
    }
    if (whole == p.m) return;
    // The rows left over are the end of a strip that overlaps the one before.
    gather_strips(p.a.from(p.m - kTileRows, 0), kTileRows, p.k, strips_);
    Gemm rest = p.block(whole, p.m - whole, 0, p.n);
    rest.a = {strips_ + kTileRows - rest.m, 1, kTileRows};
    tiles_.multiply(rest, panels, {.other = next_of_b_});
  }

  void with_copied_strips(const Gemm& p, const Panels& panels) const {
    for (int64_t row = 0; row < p.m; row += kTileRows) {
      Gemm strip = p.block(row, std::min(kTileRows, p.m - row), 0, p.n);
      const MatrixView next = next_of_a(strip);
      for (int64_t r = 0; r < strip.m; ++r)
        std::copy_n(strip.a.from(r, 0).data, p.k, strips_ + r * p.k);
      strip.a = {strips_, p.k, 1};
      tiles_.multiply(strip, panels, {next, next_of_b_});
    }
  }

  const GemmTiles& tiles_ = gemm_tiles();
  Prefetcher* next_of_b_;
  float* strips_;
  float* packed_;
};

void multiply_blocks(const Gemm& p, const Blocking& blocking, float* scratch) {
  const int64_t width = piece_size(p.n, blocking.columns, gemm_tiles().panel_width);
  const int64_t layers = std::max<int64_t>(1, ceil_div(p.k, blocking.depth));
  const int64_t blocks = ceil_div(p.n, width) * layers;
  const auto block = [&](int64_t index) {
    const int64_t column = index / layers * width;
    const int64_t first = index % layers * blocking.depth;
    return p.block(0, p.m, column, std::min(width, p.n - column))
        .part(first, std::min(blocking.depth, p.k - first));
  };
  // A thread's share of the rows may be too few to pack.
  const bool lacks_strip = blocking.form == kPackedInPassing && p.m < kTileRows;
  const Blocking::Form form = lacks_strip ? kPrefetched : blocking.form;
  for (int64_t index = 0; index < blocks; ++index) {
    const Gemm now = block(index);
    std::optional<Prefetcher> next;
    if ((form == kPrefetched || form == kPackedInPassing) && index + 1 < blocks)
      next.emplace(runs_of_b(block(index + 1)), tile_count(now), now.k);
    Block(now, next ? &*next : nullptr, scratch).multiply(now, form);
  }
}

/// The scratch holds the transposed c, then a block: each at most `kFewRows` by `kWideColumns`.
void multiply_swapped(const Gemm& p, const Blocking& blocking, float* scratch) {
  static_assert((2 * kFewRows + kGatheredRows) * kWideColumns <= kUncachedFloats);
  const int64_t width = piece_size(p.n, kWideColumns - kTileRows, kTileRows);
  float* transposed = scratch;
  for (int64_t column = 0; column < p.n; column += width) {
    const Gemm part = p.block(0, p.m, column, std::min(width, p.n - column));
    multiply_blocks({part.n, p.m, p.k, part.b.transposed(), p.a.transposed(), transposed, p.m},
                    blocking, scratch + round_up(width * p.m, 16));
    for (int64_t row = 0; row < p.m; ++row) {
      float* c = part.c + row * p.c_stride;
      for (int64_t i = 0; i < part.n; ++i)
        c[i] = transposed[i * p.m + row] + (part.bias != nullptr ? part.bias[i] : 0);
    }
  }
}

}  // namespace

Blocking choose_blocking(const Gemm& p) {
  const auto blocking = [&](Blocking::Form form, int64_t depth, int64_t columns) {
    return Blocking{form, piece_size(p.k, depth, 4), columns};
  };
  const bool a_in_rows = p.a.column_stride == 1;
  const bool b_in_rows = p.b.column_stride == 1;
  if (p.m <= kTileRows && b_in_rows && p.b.row_stride >= kLongStride)
    return {kStreamed, kStreamedDepth, p.n};
  if (p.m <= 2 * kFewRows && b_in_rows && p.k * p.n >= kUncachedFloats)
    return blocking(a_in_rows ? kPackedInPassing : kPrefetched, kShallowDepth, kWideColumns);
  const int64_t idle_lanes = round_up(p.m, 2 * gemm_tiles().lanes) - p.m;
  if (p.m <= kFewRows && p.b.row_stride == 1 && idle_lanes <= kPackingRows && !p.accumulate &&
      !p.finishes() &&
      std::min(p.k, kBlockDepth) * std::min(p.n, kWideColumns) >= kUncachedFloats) {
    return blocking(kSwapped, kWideColumns, kFewRows);
  }
  // A transposed a is gathered again for each block of columns.
  if (!a_in_rows) return blocking(kPacked, kBlockFloats / kWideColumns, kWideColumns);
  if (p.m <= kFewRows) return blocking(kPacked, kBlockDepth, kBlockColumns / 2);
  return blocking(kPacked, p.n <= kBlockColumns / 2 ? kGreatestDepth : kBlockDepth, kBlockColumns);
}

void multiply_in_blocks(const Gemm& product, const Blocking& blocking, float* scratch) {
  if (product.narrow != nullptr) return product.narrow->gemm(product, scratch);
  if (blocking.form == kSwapped) return multiply_swapped(product, blocking, scratch);
  multiply_blocks(product, blocking, scratch);
}

void multiply_cached(const Gemm& product, const Panels& panels, std::span<const float> next) {
  if (next.empty()) return gemm_tiles().multiply(product, panels, {next_of_a(product)});
  Prefetcher prefetcher({next.data(), std::ssize(next)}, tile_count(product), product.k);
  gemm_tiles().multiply(product, panels, {.other = &prefetcher});
}

int64_t gemm_scratch_floats(int64_t m, int64_t n, int64_t k, const NarrowProducts* narrow) {
  if (narrow != nullptr) return narrow->scratch_floats(k, n);
  const int64_t depth = std::min(k, kGreatestDepth);
  return round_up(std::min(m, kGatheredRows) * depth, 16) +
         std::min(kBlockFloats, packed_floats(depth, std::min(n, kWideColumns)));
}

}  // namespace nntrainer::kernels
