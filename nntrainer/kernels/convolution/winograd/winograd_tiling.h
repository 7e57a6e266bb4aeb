#pragma once

#include <cstdint>
#include <initializer_list>

#include "kernels/convolution/winograd/winograd_transforms.h"

namespace nntrainer::kernels::winograd {

// The work is cut three ways: tiles into blocks, source channels into chunks, and target channels
// into panels. Nothing is ever held transformed but a block of the source, a block by a panel of
// the target, and a chunk by a panel of the filters, unless all the filters are small.

/// Room for `rows` by `row_step` floats at each point.
struct PointBuffer {
  int64_t rows, row_step;

  int64_t point_step() const { return odd_lines(rows * row_step); }
  int64_t floats() const { return kPoints * point_step(); }
  /// Buffer `index` of an array of these.
  PointMatrices in(float* memory, int64_t index = 0) const {
    return {memory + index * floats(), point_step(), row_step};
  }
};

/// Memory that a transform is about to touch: `planes` of `rows` of `floats` each.
struct Region {
  const float* data = nullptr;
  int64_t rows = 0, row_step = 0, floats = 0;
  int64_t planes = 1, plane_step = 0;
};

/// At each point, c = a b or c += a b, where c is `rows` by `width` and the sums have `depth`
/// terms.
struct PointProducts {
  int64_t rows, width, depth;
  PointMatrices a;
  bool transpose_a;
  PointMatrices b, c;
  bool accumulate;
  bool shares_a;                  // so that it is in a distant cache
  int64_t longest_chain = depth;  // the terms that are summed on their own before they join c
};

/// Transforms do too little arithmetic to hide a cache miss, so this fetches `upcoming` for them.
void multiply_points(const PointProducts& products, std::initializer_list<Region> upcoming);

/// A block of tiles by a chunk by a panel.
struct Piece {
  Interval tiles;
  int64_t chunk, panel;
};

/// The cuts and buffers that all three passes share.
class Tiling {
 public:
  explicit Tiling(const Sweep& sweep);

  /// Makes the blocks as even as they can be with at most `most` tiles in each.
  void limit_blocks(int64_t most);
  /// The tiles whose transformed source takes `floats`, or the fewest that are worth a block.
  int64_t tiles_in(int64_t floats) const;

  const Sweep& sweep() const { return sweep_; }
  int64_t tiles() const { return sweep_.shape.batch * tiles_down_ * tiles_across_; }
  int64_t blocks() const { return ceil_div(tiles(), block_tiles_); }
  int64_t chunks() const { return ceil_div(sweep_.depth(), kMaxChannels); }
  int64_t panels() const { return ceil_div(sweep_.width(), panel_width_); }

  Interval block(int64_t index) const { return block_of(tiles(), block_tiles_, index); }
  Interval chunk(int64_t index) const { return block_of(sweep_.depth(), chunk_depth_, index); }
  Interval panel(int64_t index) const { return block_of(sweep_.width(), panel_width_, index); }
  int64_t padded_width(int64_t index) const { return round_up(panel(index).size(), lanes_); }

  PointBuffer source_chunk() const { return {block_tiles_, chunk_depth_}; }
  PointBuffer target_panel() const { return {block_tiles_, panel_width_}; }
  PointBuffer filter_chunk() const { return {chunk_depth_, panel_width_}; }
  int64_t source_floats() const { return chunks() * source_chunk().floats(); }

  TileBlock target_block(Interval tiles, int64_t panel_index) const {
    return {sweep_.target, tiles_down_, tiles_across_, 0, 0, tiles, panel(panel_index)};
  }

  /// Transforms the `rows` of a block's source into `memory`, chunk after chunk.
  void transform_source(const float* source, Interval tiles, Interval rows, float* memory) const;

  /// For each block in turn, all threads transform its source into the shared scratch, and then
  /// take its panels: `body(tiles, panel, thread)`.
  template <typename Body>
  void for_shared_blocks(const float* source, const Workspace& workspace, const Body& body) const {
    constexpr int64_t kTilesPerTask = 4;
    for (int64_t index = 0; index < blocks(); ++index) {
      const Interval tiles = block(index);
      workspace.pool.for_ranges(tiles.size(), kTilesPerTask, [&](int64_t begin, int64_t end, int) {
        transform_source(source, tiles, {begin, end}, workspace.shared());
      });
      workspace.pool.for_each(panels(),
                              [&](int64_t panel, int thread) { body(tiles, panel, thread); });
    }
  }

  // What a piece prefetches. Over a block's pieces these add up to the whole of each tensor's part.
  Region weight_region(const float* weight, const Piece& piece) const;
  Region next_source_region(const float* source, const Piece& piece) const;
  Region target_region(const float* target, const Piece& piece) const;

 private:
  /// Exact only for whole rows of tiles in images whose sides are multiples of the tile's.
  Interval rough_pixels(const ImageLayout& layout, Interval tiles) const;

  Sweep sweep_;
  int64_t lanes_, panel_width_, chunk_depth_;
  int64_t tiles_down_, tiles_across_;
  int64_t block_tiles_ = 1;
};

}  // namespace nntrainer::kernels::winograd
