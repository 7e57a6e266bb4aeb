#include "kernels/convolution/winograd/winograd.h"

#include <algorithm>

#include "kernels/convolution/winograd/winograd_tiling.h"
#include "kernels/matrix/gemm_tiles.h"
#include "kernels/reduction/partial_sums.h"

namespace nntrainer::kernels {
namespace {

using winograd::Piece;
using winograd::PointMatrices;
using winograd::Region;
using winograd::Tiling;

constexpr int64_t kWantedTasks = 8;

/// Small filters are transformed once and shared, and each task takes a block of tiles. Large ones
/// are transformed again for each block, whose source is shared, and each task takes a panel.
class WinogradSweep {
 public:
  WinogradSweep(const Sweep& sweep, int64_t scratch_floats)
      : tiling_(sweep),
        shares_filters_(all_filter_floats() <= scratch_floats &&
                        tiling_.tiles() >= kOwnBlock * std::min(kWantedTasks, tiling_.panels())) {
    tiling_.limit_blocks(shares_filters_ ? kOwnBlock : tiling_.tiles_in(scratch_floats));
  }

  ScratchSize scratch() const {
    const int64_t source = tiling_.source_floats();
    if (shares_filters_)
      return {float_bytes(all_filter_floats()), float_bytes(own_floats() + source)};
    return {float_bytes(source), float_bytes(own_floats() + tiling_.filter_chunk().floats())};
  }

  void operator()(const ConvolutionOperands& operands, const Workspace& workspace) const {
    if (shares_filters_) return run_by_blocks(operands, workspace);
    tiling_.for_shared_blocks(
        operands.first, workspace, [&](Interval tiles, int64_t panel, int thread) {
          float* local = workspace.local(thread);
          const PointMatrices filters = tiling_.filter_chunk().in(local + own_floats());
          sweep_panel(operands, tiles, panel, workspace.shared(), local, [&](int64_t chunk) {
            if (operands.is_packed) return piece_in(operands.second, chunk, panel);
            transform_filters(operands.second, chunk, panel, local, filters);
            return filters;
          });
        });
  }

  /// They take four times the weight's room, so large ones are sooner transformed than fetched.
  int64_t floats_ahead() const {
    return all_filter_floats() <= kMostAhead ? all_filter_floats() : 0;
  }

  void transform_all(const float* weight, float* to, const Workspace& workspace) const {
    const int64_t chunks = tiling_.chunks();
    workspace.pool.for_each(tiling_.panels() * chunks, [&](int64_t index, int thread) {
      transform_filters(weight, index % chunks, index / chunks, workspace.local(thread),
                        tiling_.filter_chunk().in(to, index));
    });
  }

 private:
  static constexpr int64_t kOwnBlock = 24;
  static constexpr int64_t kMostAhead = 384 * 1024;

  /// Of all the transformed filters, to be read.
  PointMatrices piece_in(const float* all, int64_t chunk, int64_t panel) const {
    return tiling_.filter_chunk().in(const_cast<float*>(all), panel * tiling_.chunks() + chunk);
  }

  int64_t all_filter_floats() const {
    return tiling_.panels() * tiling_.chunks() * tiling_.filter_chunk().floats();
  }
  /// A thread's scratch starts with a packed chunk of filters and a panel of the target.
  int64_t packed_floats() const {
    return tiling_.sweep().shape.window.taps() * tiling_.filter_chunk().rows *
           gemm_tiles().panel_width;
  }
  int64_t own_floats() const { return packed_floats() + tiling_.target_panel().floats(); }

  void run_by_blocks(const ConvolutionOperands& operands, const Workspace& workspace) const {
    const float* filters = operands.is_packed ? operands.second : workspace.shared();
    if (!operands.is_packed) transform_all(operands.second, workspace.shared(), workspace);
    workspace.pool.for_each(tiling_.blocks(), [&](int64_t block, int thread) {
      const Interval tiles = tiling_.block(block);
      float* source = workspace.local(thread) + own_floats();
      tiling_.transform_source(operands.first, tiles, {0, tiles.size()}, source);
      for (int64_t panel = 0; panel < tiling_.panels(); ++panel) {
        sweep_panel(operands, tiles, panel, source, workspace.local(thread),
                    [&](int64_t chunk) { return piece_in(filters, chunk, panel); });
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
    const float* const addend = operands.epilogue.addend;
    // Short chains round less. That matters forward, where it decides which side a ReLU takes.
    const int64_t longest_chain = winograd::kMaxChannels / (tiling_.sweep().adjoint ? 1 : 2);
    for (int64_t k = 0; k < tiling_.chunks(); ++k) {
      const Piece piece{tiles, k, panel};
      const Piece next{tiles, (k + 1) % tiling_.chunks(), panel + (k + 1) / tiling_.chunks()};
      winograd::multiply_points(
          {tiles.size(), tiling_.padded_width(panel), tiling_.chunk(k).size(),
           tiling_.source_chunk().in(source, k), false, filters(k), sums, k > 0, !shares_filters_,
           longest_chain},
          {shares_filters_ || operands.is_packed ? Region()
                                                 : tiling_.weight_region(operands.second, next),
           tiling_.next_source_region(operands.first, piece),
           tiling_.target_region(operands.result, piece),
           addend == nullptr || addend == operands.result ? Region()
                                                          : tiling_.target_region(addend, piece)});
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
    const int64_t parts = even_count(std::min(
        {kWantedTasks, tiling_.tiles() / kOwnBlock, 1 + scratch_floats / shape.weights()}));
    if (parts >= std::min(kWantedTasks / 2, tiling_.panels())) sums_.parts = parts;
    // With no more than `tiles / parts` tiles in a block, no part is left without one.
    tiling_.limit_blocks(sums_.parts > 1 ? kOwnBlock : tiling_.tiles_in(scratch_floats));
  }

  ScratchSize scratch() const {
    const int64_t source = float_bytes(tiling_.source_floats());
    if (sums_.parts == 1) return {source, float_bytes(own_floats())};
    return {sums_.shared_bytes(), float_bytes(own_floats()) + source};
  }

  void operator()(const ConvolutionOperands& operands, const Workspace& workspace) const {
    if (sums_.parts > 1) return run_by_blocks(operands, workspace);
    tiling_.for_shared_blocks(operands.first, workspace,
                              [&](Interval tiles, int64_t panel, int thread) {
                                add_panel(operands, tiles, panel, workspace.shared(),
                                          workspace.local(thread), tiles.begin > 0);
                              });
  }

 private:
  static constexpr int64_t kOwnBlock = 32;

  /// A thread's scratch starts with a panel of dy and a chunk of the gradient.
  int64_t own_floats() const {
    return tiling_.target_panel().floats() + tiling_.filter_chunk().floats();
  }

  void run_by_blocks(const ConvolutionOperands& operands, const Workspace& workspace) const {
    workspace.pool.for_each(sums_.parts, [&](int64_t part, int thread) {
      const ConvolutionOperands own{operands.first, operands.second,
                                    sums_.part(part, operands.result, workspace)};
      float* source = workspace.local(thread) + own_floats();
      const Interval blocks = piece_of(tiling_.blocks(), sums_.parts, part);
      for (int64_t block = blocks.begin; block < blocks.end; ++block) {
        const Interval tiles = tiling_.block(block);
        tiling_.transform_source(operands.first, tiles, {0, tiles.size()}, source);
        for (int64_t panel = 0; panel < tiling_.panels(); ++panel) {
          add_panel(own, tiles, panel, source, workspace.local(thread), block > blocks.begin);
        }
      }
    });
    sums_.add_up(operands.result, workspace);
  }

  void add_panel(const ConvolutionOperands& operands, Interval tiles, int64_t panel, float* source,
                 float* local, bool accumulate) const {
    const ConvolutionShape& shape = tiling_.sweep().shape;
    const PointMatrices dy = tiling_.target_panel().in(local);
    const PointMatrices sums = tiling_.filter_chunk().in(local + tiling_.target_panel().floats());
    const Interval filters = tiling_.panel(panel);
    const Interval next_tiles{tiles.end, tiles.end + tiles.size()};
    winograd::transform_target(tiling_.target_block(tiles, panel), operands.second, dy);
    for (int64_t k = 0; k < tiling_.chunks(); ++k) {
      const Interval channels = tiling_.chunk(k);
      const Piece piece{tiles, k, panel};
      const Piece next =
          panel + 1 < tiling_.panels() ? Piece{tiles, k, panel + 1} : Piece{next_tiles, k, 0};
      winograd::multiply_points(
          {channels.size(), tiling_.padded_width(panel), tiles.size(),
           tiling_.source_chunk().in(source, k), true, dy, sums, false, sums_.parts == 1},
          {tiling_.weight_region(operands.result, piece),
           tiling_.next_source_region(operands.first, piece),
           tiling_.target_region(operands.second, next)});
      winograd::restore_filters(
          sums, {channels.size(), filters.size(), shape.channels * shape.filters, shape.filters},
          operands.result + channels.begin * shape.filters + filters.begin, accumulate);
    }
  }

  Tiling tiling_;
  PartialSums sums_;
};

}  // namespace

bool can_winograd(const ConvolutionShape& shape) {
  const auto suits = [](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  return shape.groups == 1 && suits(shape.window.rows) && suits(shape.window.columns);
}

ConvolutionKernel winograd_sweep(const Sweep& sweep, int64_t scratch_floats) {
  const WinogradSweep kernel(sweep, scratch_floats);
  return {kernel, kernel.scratch(), kernel.floats_ahead(),
          std::bind_front(&WinogradSweep::transform_all, kernel)};
}

ConvolutionKernel winograd_weight_gradient(const ConvolutionShape& shape, int64_t scratch_floats) {
  const WinogradWeightGradient kernel(shape, scratch_floats);
  return {kernel, kernel.scratch()};
}

}  // namespace nntrainer::kernels
