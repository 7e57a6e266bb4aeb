#include "kernels/winograd.h"

#include <array>

#include "kernels/gemm_tiles.h"
#include "kernels/indirect_product.h"
#include "kernels/partial_sums.h"
#include "kernels/winograd_transforms.h"

namespace nntrainer::kernels {
namespace {

using winograd::kPoints;
using winograd::kTile;
using winograd::PointMatrices;
using winograd::TileBlock;

// The work is cut three ways: tiles into blocks, source channels into chunks, and target channels
// into panels. Nothing is ever held transformed but a block of the source, a block by a panel of
// the target, and a chunk by a panel of the filters, unless all the filters are small.
constexpr int64_t kChunk = winograd::kMaxChannels;
constexpr int64_t kMaxBlock = 128;

/// Room for `rows` by `row_step` floats at each point.
struct PointBuffer {
  int64_t rows, row_step;

  /// An odd number of cache lines, so that the points fall in different cache sets.
  int64_t point_step() const { return (ceil_div(rows * row_step, 16) | 1) * 16; }
  int64_t floats() const { return kPoints * point_step(); }
  /// Buffer `index` of an array of these.
  PointMatrices in(float* memory, int64_t index = 0) const {
    return {memory + index * floats(), point_step(), row_step};
  }
};

/// At each point, c = a b or c += a b. a has `rows` rows `a_row_step` apart, of `depth` terms.
struct PointProducts {
  int64_t rows, width, depth;
  PointMatrices a;
  bool transpose_a;
  PointMatrices b, c;
  bool accumulate;
};

void multiply_points(const PointProducts& p) {
  std::array<int64_t, kMaxBlock> a_rows;
  std::array<int64_t, kMaxBlock> c_rows;
  for (int64_t row = 0; row < p.rows; ++row) {
    a_rows[row] = p.transpose_a ? row : row * p.a.row_step;
    c_rows[row] = row * p.c.row_step;
  }
  const Terms terms{0, 0, p.depth};
  for (int point = 0; point < kPoints; ++point) {
    multiply({p.rows,
              p.width,
              {&terms, 1},
              p.a.at(point),
              a_rows.data(),
              p.transpose_a ? p.a.row_step : 1,
              p.b.at(point),
              p.b.row_step,
              p.c.at(point),
              c_rows.data(),
              {.addend = p.accumulate ? p.c.at(point) : nullptr}});
  }
}

/// The cuts and buffers that all three passes share.
class Tiling {
 public:
  explicit Tiling(const Sweep& sweep)
      : sweep_(sweep),
        lanes_(gemm_tiles().lanes),
        panel_width_(std::min<int64_t>(gemm_tiles().panel_width, 32)),
        chunk_depth_(round_up(ceil_div(sweep.depth(), chunks()), lanes_)),
        tiles_down_(ceil_div(sweep.target.height, kTile)),
        tiles_across_(ceil_div(sweep.target.width, kTile)) {}

  const Sweep& sweep() const { return sweep_; }
  int64_t tiles() const { return sweep_.shape.batch * tiles_down_ * tiles_across_; }
  int64_t chunks() const { return ceil_div(sweep_.depth(), kChunk); }
  int64_t panels() const { return ceil_div(sweep_.width(), panel_width_); }
  int64_t blocks() const { return ceil_div(tiles(), block_tiles_); }

  Interval block(int64_t index) const { return block_of(tiles(), block_tiles_, index); }
  Interval chunk(int64_t index) const { return block_of(sweep_.depth(), chunk_depth_, index); }
  Interval panel(int64_t index) const { return block_of(sweep_.width(), panel_width_, index); }
  int64_t padded_width(int64_t index) const { return round_up(panel(index).size(), lanes_); }

  /// Makes the blocks as even as they can be with at most `most` tiles in each.
  void limit_blocks(int64_t most) {
    const int64_t count = std::max<int64_t>(tiles(), 1);
    block_tiles_ = ceil_div(count, ceil_div(count, std::clamp<int64_t>(most, 1, kMaxBlock)));
  }
  /// The tiles whose transformed source takes `floats`, or the fewest that are worth a block.
  int64_t shared_block(int64_t floats) const {
    return std::max<int64_t>(12, floats / (kPoints * chunks() * chunk_depth_));
  }

  PointBuffer source_chunk() const { return {block_tiles_, chunk_depth_}; }
  PointBuffer target_panel() const { return {block_tiles_, panel_width_}; }
  PointBuffer filter_chunk() const { return {chunk_depth_, panel_width_}; }
  int64_t source_floats() const { return chunks() * source_chunk().floats(); }

  TileBlock target_block(Interval tiles, int64_t panel_index) const {
    return {sweep_.target, tiles_down_, tiles_across_, 0, 0, tiles, panel(panel_index)};
  }

  /// Transforms the `rows` of a block's source into `memory`, chunk after chunk.
  void transform_source(const float* source, Interval block, Interval rows, float* memory) const {
    const Window& window = sweep_.shape.window;
    const auto start = [&](const WindowAxis& axis) {
      return sweep_.adjoint ? axis.before - 2 : -axis.before;
    };
    const Interval tiles{block.begin + rows.begin, block.begin + rows.end};
    for (int64_t k = 0; k < chunks(); ++k) {
      winograd::transform_source({sweep_.source, tiles_down_, tiles_across_, start(window.rows),
                                  start(window.columns), tiles, chunk(k)},
                                 source, source_chunk().in(memory, k).from(rows.begin));
    }
  }

  /// For each block in turn, all threads transform its source into the shared scratch, and then
  /// take its panels: `body(block, panel, thread)`.
  template <typename Body>
  void for_shared_blocks(const float* source, const Workspace& workspace, const Body& body) const {
    for (int64_t index = 0; index < blocks(); ++index) {
      const Interval tiles = block(index);
      workspace.pool.for_ranges(tiles.size(), 4, [&](int64_t begin, int64_t end, int) {
        transform_source(source, tiles, {begin, end}, workspace.shared());
      });
      workspace.pool.for_each(panels(),
                              [&](int64_t panel, int thread) { body(tiles, panel, thread); });
    }
  }

 private:
  Sweep sweep_;
  int64_t lanes_, panel_width_, chunk_depth_;
  int64_t tiles_down_, tiles_across_;
  int64_t block_tiles_ = 1;
};

/// Small filters are transformed once and shared, and each task takes a block of tiles. Large ones
/// are transformed again for each block, whose source is shared, and each task takes a panel.
class WinogradSweep {
 public:
  WinogradSweep(const Sweep& sweep, int64_t scratch_floats)
      : tiling_(sweep),
        shares_filters_(all_filter_floats() <= scratch_floats &&
                        tiling_.tiles() >= 8 * kLocalBlock) {
    tiling_.limit_blocks(shares_filters_ ? kLocalBlock : tiling_.shared_block(scratch_floats));
  }

  ScratchSize scratch() const {
    const int64_t filters = all_filter_floats();
    const int64_t source = tiling_.source_floats();
    return {
        float_bytes(shares_filters_ ? filters : source),
        float_bytes(own_floats() + (shares_filters_ ? source : tiling_.filter_chunk().floats()))};
  }

  void operator()(const ConvolutionOperands& operands, const Workspace& workspace) const {
    if (shares_filters_) return run_by_blocks(operands, workspace);
    tiling_.for_shared_blocks(
        operands.first, workspace, [&](Interval tiles, int64_t panel, int thread) {
          float* local = workspace.local(thread);
          const PointMatrices filters = tiling_.filter_chunk().in(local + own_floats());
          sweep_panel(operands, tiles, panel, workspace.shared(), local, [&](int64_t chunk) {
            transform_filters(operands.second, chunk, panel, local, filters);
            return filters;
          });
        });
  }

 private:
  static constexpr int64_t kLocalBlock = 24;

  int64_t all_filter_floats() const {
    return tiling_.panels() * tiling_.chunks() * tiling_.filter_chunk().floats();
  }
  /// A thread's scratch starts with a packed chunk of filters and a panel of the target.
  static int64_t packed_floats() { return 9 * kChunk * gemm_tiles().panel_width; }
  int64_t own_floats() const { return packed_floats() + tiling_.target_panel().floats(); }

  void run_by_blocks(const ConvolutionOperands& operands, const Workspace& workspace) const {
    const int64_t chunks = tiling_.chunks();
    const auto filters = [&](int64_t index) {
      return tiling_.filter_chunk().in(workspace.shared(), index);
    };
    workspace.pool.for_each(tiling_.panels() * chunks, [&](int64_t index, int thread) {
      transform_filters(operands.second, index % chunks, index / chunks, workspace.local(thread),
                        filters(index));
    });
    workspace.pool.for_each(tiling_.blocks(), [&](int64_t block, int thread) {
      const Interval tiles = tiling_.block(block);
      float* source = workspace.local(thread) + own_floats();
      tiling_.transform_source(operands.first, tiles, {0, tiles.size()}, source);
      for (int64_t panel = 0; panel < tiling_.panels(); ++panel) {
        sweep_panel(operands, tiles, panel, source, workspace.local(thread),
                    [&](int64_t chunk) { return filters(panel * chunks + chunk); });
      }
    });
  }

  void transform_filters(const float* weight, int64_t chunk, int64_t panel, float* local,
                         const PointMatrices& to) const {
    const Interval depths = tiling_.chunk(chunk);
    const Interval columns = tiling_.panel(panel);
    const int64_t row_step = gemm_tiles().panel_width;
    tiling_.sweep().pack(weight, 0, depths, columns, local);
    winograd::transform_filters({depths.size(), columns.size(), depths.size() * row_step, row_step},
                                local, to);
  }

  template <typename FiltersOfChunk>
  void sweep_panel(const ConvolutionOperands& operands, Interval tiles, int64_t panel,
                   float* source, float* local, const FiltersOfChunk& filters) const {
    const PointMatrices sums = tiling_.target_panel().in(local + packed_floats());
    for (int64_t k = 0; k < tiling_.chunks(); ++k) {
      multiply_points({tiles.size(), tiling_.padded_width(panel), tiling_.chunk(k).size(),
                       tiling_.source_chunk().in(source, k), false, filters(k), sums, k > 0});
    }
    winograd::restore_target(sums, tiling_.target_block(tiles, panel), operands.result,
                             operands.epilogue);
  }

  Tiling tiling_;
  bool shares_filters_;
};

/// Each block adds its share to the weight's gradient. If that is small, each task takes a run of
/// blocks and has its own partial sum. Otherwise a block's source is shared, and each task takes a
/// panel.
class WinogradWeightGradient {
 public:
  WinogradWeightGradient(const ConvolutionShape& shape, int64_t scratch_floats)
      : tiling_(Sweep(shape, false)), sums_{1, shape.weights()} {
    if ((kParts - 1) * shape.weights() <= scratch_floats &&
        tiling_.tiles() >= kParts * kLocalBlock) {
      sums_.parts = kParts;
    }
    tiling_.limit_blocks(sums_.parts > 1 ? kLocalBlock : tiling_.shared_block(scratch_floats));
  }

  ScratchSize scratch() const {
    const int64_t source = float_bytes(tiling_.source_floats());
    if (sums_.parts == 1) return {source, float_bytes(own_floats())};
    return {sums_.shared_bytes(), float_bytes(own_floats()) + source};
  }

  void operator()(const ConvolutionOperands& operands, const Workspace& workspace) const {
    if (sums_.parts > 1) return run_by_blocks(operands, workspace);
    tiling_.for_shared_blocks(
        operands.first, workspace, [&](Interval tiles, int64_t panel, int thread) {
          add_panel(workspace.shared(), operands.second, tiles, panel, workspace.local(thread),
                    operands.result, tiles.begin > 0);
        });
  }

 private:
  static constexpr int64_t kParts = 8;
  static constexpr int64_t kLocalBlock = 32;

  /// A thread's scratch starts with a panel of dy and a chunk of the gradient.
  int64_t own_floats() const {
    return tiling_.target_panel().floats() + tiling_.filter_chunk().floats();
  }

  void run_by_blocks(const ConvolutionOperands& operands, const Workspace& workspace) const {
    workspace.pool.for_each(sums_.parts, [&](int64_t part, int thread) {
      float* source = workspace.local(thread) + own_floats();
      const Interval blocks = piece_of(tiling_.blocks(), sums_.parts, part);
      for (int64_t block = blocks.begin; block < blocks.end; ++block) {
        const Interval tiles = tiling_.block(block);
        tiling_.transform_source(operands.first, tiles, {0, tiles.size()}, source);
        for (int64_t panel = 0; panel < tiling_.panels(); ++panel) {
          add_panel(source, operands.second, tiles, panel, workspace.local(thread),
                    sums_.part(part, operands.result, workspace), block > blocks.begin);
        }
      }
    });
    sums_.add_up(operands.result, workspace);
  }

  void add_panel(float* source, const float* dy, Interval tiles, int64_t panel, float* local,
                 float* gradient, bool accumulate) const {
    const ConvolutionShape& shape = tiling_.sweep().shape;
    const PointMatrices target = tiling_.target_panel().in(local);
    const PointMatrices sums = tiling_.filter_chunk().in(local + tiling_.target_panel().floats());
    const Interval filters = tiling_.panel(panel);
    winograd::transform_target(tiling_.target_block(tiles, panel), dy, target);
    for (int64_t k = 0; k < tiling_.chunks(); ++k) {
      const Interval channels = tiling_.chunk(k);
      multiply_points({channels.size(), tiling_.padded_width(panel), tiles.size(),
                       tiling_.source_chunk().in(source, k), true, target, sums, false});
      winograd::restore_filters(
          sums, {channels.size(), filters.size(), shape.channels * shape.filters, shape.filters},
          gradient + channels.begin * shape.filters + filters.begin, accumulate);
    }
  }

  Tiling tiling_;
  PartialSums sums_;
};

}  // namespace

ConvolutionKernel winograd_sweep(const Sweep& sweep, int64_t scratch_floats) {
  const WinogradSweep kernel(sweep, scratch_floats);
  return {kernel, kernel.scratch()};
}

ConvolutionKernel winograd_weight_gradient(const ConvolutionShape& shape, int64_t scratch_floats) {
  const WinogradWeightGradient kernel(shape, scratch_floats);
  return {kernel, kernel.scratch()};
}

}  // namespace nntrainer::kernels
