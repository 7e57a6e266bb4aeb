#include "kernels/convolution/winograd/winograd_tiling.h"

#include <algorithm>
#include <array>

#include "kernels/convolution/common/indirect_product.h"
#include "kernels/matrix/gemm_tiles.h"

namespace nntrainer::kernels::winograd {
namespace {

constexpr int64_t kMaxBlock = 128;
constexpr int64_t kMaxPanel = 32;  // wider buffers would not stay in the second-level cache

// Inlined because g++ drops a call of a function that does nothing but prefetch.
[[gnu::always_inline]] inline void prefetch_share(const Region& region, int point) {
  if (region.rows <= 0) return;
  const int64_t shares = kPoints / region.planes;
  const float* plane = region.data + point / shares * region.plane_step;
  const Interval rows = piece_of(region.rows, shares, point % shares);
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    for (int64_t i = 0; i < region.floats; i += kCacheLineFloats) {
      __builtin_prefetch(plane + row * region.row_step + i, 0, 2);
    }
  }
}

/// Piece `index` of `pieces` of some pixels' `channels`.
Region pixel_region(const float* images, const ImageLayout& layout, Interval pixels,
                    Interval channels, int64_t pieces, int64_t index) {
  const Interval piece = piece_of(pixels.size(), pieces, index);
  return {images + (pixels.begin + piece.begin) * layout.channels + channels.begin, piece.size(),
          layout.channels, channels.size()};
}

}  // namespace

void multiply_points(const PointProducts& p, std::initializer_list<Region> upcoming) {
  std::array<int64_t, kMaxBlock> a_rows;
  std::array<int64_t, kMaxBlock> c_rows;
  for (int64_t row = 0; row < p.rows; ++row) {
    a_rows[row] = p.transpose_a ? row : row * p.a.row_step;
    c_rows[row] = row * p.c.row_step;
  }
  const int64_t a_step = p.transpose_a ? p.a.row_step : 1;
  const int64_t chains = ceil_div(p.depth, p.longest_chain);
  const int64_t chain = ceil_div(p.depth, chains);
  for (int point = 0; point < kPoints; ++point) {
    for (const Region& region : upcoming) prefetch_share(region, point);
    Lookahead ahead(p.rows * chains);
    if (p.shares_a) ahead.add(p.a.at(point + 1), {0, p.a.point_step});
    for (int64_t first = 0; first < p.depth; first += chain) {
      const Terms terms{first * a_step, first * p.b.row_step, std::min(chain, p.depth - first)};
      const Epilogue epilogue{.addend = p.accumulate || first > 0 ? p.c.at(point) : nullptr};
      multiply({p.rows, p.width, std::span(&terms, 1), p.a.at(point), a_rows.data(), a_step,
                p.b.at(point), p.b.row_step, p.c.at(point), c_rows.data(), epilogue,
                ahead.take(p.rows)});
    }
  }
}

Tiling::Tiling(const Sweep& sweep)
    : sweep_(sweep),
      lanes_(gemm_tiles().lanes),
      panel_width_(std::min(gemm_tiles().panel_width, kMaxPanel)),
      chunk_depth_(round_up(ceil_div(sweep.depth(), chunks()), lanes_)),
      tiles_down_(ceil_div(sweep.target.height, kTile)),
      tiles_across_(ceil_div(sweep.target.width, kTile)) {}

void Tiling::limit_blocks(int64_t most) {
  const int64_t count = std::max<int64_t>(tiles(), 1);
  block_tiles_ = ceil_div(count, ceil_div(count, std::min(most, kMaxBlock)));
}

int64_t Tiling::tiles_in(int64_t floats) const {
  return std::max<int64_t>(12, floats / (kPoints * chunks() * chunk_depth_));
}

void Tiling::transform_source(const float* source, Interval tiles, Interval rows,
                              float* memory) const {
  const auto start = [&](const WindowAxis& axis) {
    return sweep_.adjoint ? axis.before - (axis.size - 1) : -axis.before;
  };
  const int64_t top = start(sweep_.shape.window.rows);
  const int64_t left = start(sweep_.shape.window.columns);
  const Interval wanted{tiles.begin + rows.begin, tiles.begin + rows.end};
  for (int64_t k = 0; k < chunks(); ++k) {
    winograd::transform_source(
        {sweep_.source, tiles_down_, tiles_across_, top, left, wanted, chunk(k)}, source,
        source_chunk().in(memory, k).from(rows.begin));
  }
}

Region Tiling::weight_region(const float* weight, const Piece& piece) const {
  if (piece.panel >= panels()) return {};
  const ConvolutionShape& shape = sweep_.shape;
  const Interval channels = sweep_.adjoint ? panel(piece.panel) : chunk(piece.chunk);
  const Interval filters = sweep_.adjoint ? chunk(piece.chunk) : panel(piece.panel);
  return {weight + channels.begin * shape.filters + filters.begin,
          channels.size(),
          shape.filters,
          filters.size(),
          shape.window.taps(),
          shape.channels * shape.filters};
}

Region Tiling::next_source_region(const float* source, const Piece& piece) const {
  const Interval next{piece.tiles.end, piece.tiles.end + piece.tiles.size()};
  return pixel_region(source, sweep_.source, rough_pixels(sweep_.source, next), chunk(piece.chunk),
                      panels(), piece.panel);
}

Region Tiling::target_region(const float* target, const Piece& piece) const {
  return pixel_region(target, sweep_.target, rough_pixels(sweep_.target, piece.tiles),
                      panel(piece.panel), chunks(), piece.chunk);
}

Interval Tiling::rough_pixels(const ImageLayout& layout, Interval range) const {
  const int64_t image_tiles = tiles_down_ * tiles_across_;
  const int64_t image_pixels = layout.height * layout.width;
  const auto pixel = [&](int64_t tile) {
    tile = std::min(tile, tiles());
    return tile / image_tiles * image_pixels + tile % image_tiles * image_pixels / image_tiles;
  };
  return {pixel(range.begin), pixel(range.end)};
}

}  // namespace nntrainer::kernels::winograd
