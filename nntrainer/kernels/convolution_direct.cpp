#include "kernels/convolution_direct.h"

#include <array>
#include <bit>

#include "kernels/gemm_tiles.h"
#include "kernels/indirect_product.h"
#include "kernels/partial_sums.h"
#include "kernels/patches.h"

namespace nntrainer::kernels {
namespace {

constexpr int64_t kTaskProducts = 1 << 19;  // at least about ten microseconds
constexpr int64_t kWantedTasks = 16;
constexpr int64_t kRowBatch = 72;  // a multiple of every tile's height

/// The largest power of two up to `count`, and at least 1. Such counts share out evenly.
int64_t even_count(int64_t count) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(count, 1))));
}

/// The most tasks that are each worth handing to a thread.
int64_t worthwhile_tasks(const Sweep& sweep) {
  const int64_t padded_width = round_up(sweep.width(), gemm_tiles().lanes);
  const int64_t products = sweep.shape.weights() / sweep.width() * padded_width;
  return even_count(sweep.shape.out_pixels() / ceil_div(kTaskProducts, products));
}

void count_up(int64_t first, int64_t step, int64_t count, int64_t* to) {
  for (int64_t i = 0; i < count; ++i) to[i] = first + i * step;
}

/// Pixels are the rows of the product and the window's taps its terms. The filters are packed a
/// slab of panels at a time; a task takes one box of pixels through some of the slab's panels.
class DirectSweep {
 public:
  DirectSweep(const Sweep& sweep, int64_t scratch_floats)
      : sweep_(sweep),
        patches_(sweep),
        panel_width_(gemm_tiles().panel_width),
        panel_floats_(sweep.shape.window.taps() * sweep.depth() * panel_width_),
        group_panels_(ceil_div(sweep.width(), panel_width_)),
        panels_(sweep.shape.groups * group_panels_),
        slabs_(ceil_div(panels_, std::max<int64_t>(kLeastSlab, scratch_floats / panel_floats_))),
        slab_tasks_(even_count(worthwhile_tasks(sweep) / slabs_)),
        boxes_(sweep.shape.batch, sweep.target, std::min(slab_tasks_, most_boxes())) {}

  ScratchSize scratch() const {
    return {float_bytes(ceil_div(panels_, slabs_) * panel_floats_),
            sweep_.shape.window.taps() * int64_t{sizeof(Terms)}};
  }

  void operator()(const ConvolutionOperands& operands, const Workspace& workspace) const {
    for (int64_t index = 0; index < slabs_; ++index) {
      const Interval slab = piece_of(panels_, slabs_, index);
      const int64_t blocks =
          std::min(slab.size(), ceil_div(std::min(slab_tasks_, kWantedTasks), boxes_.count()));
      pack(operands.second, slab, workspace);
      workspace.pool.for_each(boxes_.count() * blocks, [&](int64_t task, int thread) {
        const Interval block = piece_of(slab.size(), blocks, task % blocks);
        const Panels panels{{slab.begin + block.begin, slab.begin + block.end},
                            workspace.shared() + block.begin * panel_floats_};
        patches_.for_each(boxes_[task / blocks], [&](const Patch& patch) {
          sweep_patch(operands, patch, panels, workspace.local<Terms>(thread));
        });
      });
    }
  }

 private:
  static constexpr int64_t kLeastSlab = 2;

  /// Panels are numbered through all groups.
  struct Panels {
    Interval indices;
    const float* packed;
  };

  /// A box should fill a few tiles in each patch, and reuse each panel that it reads.
  int64_t most_boxes() const {
    const int64_t pixels = sweep_.shape.batch * sweep_.target.height * sweep_.target.width;
    return even_count(pixels / std::max(2 * kRowBatch, 18 * patches_.count()));
  }

  Interval columns(int64_t panel) const {
    return block_of(sweep_.width(), panel_width_, panel % group_panels_);
  }

  void pack(const float* weight, Interval slab, const Workspace& workspace) const {
    constexpr int64_t kFloatsPerTask = 16384;
    workspace.pool.for_ranges(
        slab.size(), ceil_div(kFloatsPerTask, panel_floats_), [&](int64_t begin, int64_t end, int) {
          for (int64_t k = begin; k < end; ++k) {
            sweep_.pack(weight, (slab.begin + k) / group_panels_, {0, sweep_.depth()},
                        columns(slab.begin + k), workspace.shared() + k * panel_floats_);
          }
        });
  }

  /// Taps that are neighbours in both the source and the panel join into one run of terms.
  std::span<const Terms> list_terms(const Patch& patch, Terms* terms) const {
    const int64_t depth = sweep_.depth();
    size_t count = 0;
    patches_.for_taps(patch, [&](int64_t tap, int64_t offset) {
      const Terms next{offset, tap * depth * panel_width_, depth};
      if (count > 0) {
        Terms& last = terms[count - 1];
        if (last.a + last.count == next.a && last.b + last.count * panel_width_ == next.b) {
          last.count += depth;
          return;
        }
      }
      terms[count++] = next;
    });
    return {terms, count};
  }

  void sweep_patch(const ConvolutionOperands& operands, const Patch& patch, const Panels& panels,
                   Terms* scratch) const {
    const std::span<const Terms> terms = list_terms(patch, scratch);
    std::array<int64_t, kRowBatch> sources;
    std::array<int64_t, kRowBatch> targets;
    const auto add = [&](int64_t source, int64_t target, int64_t count, int64_t position) {
      count_up(source, patches_.source_step(), count, &sources[position]);
      count_up(target, patches_.target_step(), count, &targets[position]);
    };
    patches_.for_pixels(patch, kRowBatch, add, [&](int64_t pixels) {
      const float* packed = panels.packed;
      for (int64_t k = panels.indices.begin; k < panels.indices.end; ++k, packed += panel_floats_) {
        const int64_t group = k / group_panels_;
        const int64_t channel = group * sweep_.width() + columns(k).begin;
        multiply({pixels, columns(k).size(), terms, operands.first + group * sweep_.depth(),
                  sources.data(), 1, packed, panel_width_, operands.result + channel,
                  targets.data(), operands.epilogue.from(channel, channel)});
      }
    });
  }

  Sweep sweep_;
  Patches patches_;
  int64_t panel_width_, panel_floats_;
  int64_t group_panels_, panels_;
  int64_t slabs_, slab_tasks_;
  Boxes boxes_;
};

/// The taps and channels of the weight are the rows of the product and pixels its terms. A task
/// sums one box of pixels into one block of the weight; each box has its own partial sum.
class DirectWeightGradient {
 public:
  DirectWeightGradient(const ConvolutionShape& shape, int64_t scratch_floats)
      : sweep_(shape, false),
        patches_(sweep_),
        panel_width_(gemm_tiles().panel_width),
        block_channels_(
            std::min(sweep_.depth(), round_up(ceil_div(kBlockRows, shape.window.taps()), 48))),
        block_filters_(std::min(sweep_.width(), kBlockFilters)),
        channel_blocks_(ceil_div(sweep_.depth(), block_channels_)),
        filter_blocks_(ceil_div(sweep_.width(), block_filters_)),
        blocks_(shape.groups * channel_blocks_ * filter_blocks_),
        boxes_(shape.batch, sweep_.target, wanted_boxes(scratch_floats)),
        sums_{boxes_.count(), shape.weights()} {}

  ScratchSize scratch() const {
    return {sums_.shared_bytes(),
            float_bytes(kPixelBatch * panel_width_) + 2 * most_rows() * int64_t{sizeof(int64_t)}};
  }

  void operator()(const ConvolutionOperands& operands, const Workspace& workspace) const {
    workspace.pool.for_each(boxes_.count() * blocks_, [&](int64_t task, int thread) {
      const int64_t index = task % blocks_;
      const Block block =
          block_at(index, operands, sums_.part(task / blocks_, operands.result, workspace));
      clear(block);
      patches_.for_each(boxes_[task / blocks_], [&](const Patch& patch) {
        add_patch(block, patch, workspace.local(thread));
      });
    });
    sums_.add_up(operands.result, workspace);
  }

 private:
  static constexpr int64_t kBlockRows = 384;
  static constexpr int64_t kBlockFilters = 64;
  static constexpr int64_t kPixelBatch = 128;

  /// The pointers are to the block's first channel and filter.
  struct Block {
    int64_t channels, filters;
    const float* x;
    const float* dy;
    int64_t dy_floats;  // to the end of the tensor
    float* sum;
  };

  int64_t most_rows() const { return sweep_.shape.window.taps() * block_channels_; }
  int64_t tap_step() const { return sweep_.depth() * sweep_.shape.filters; }

  int64_t wanted_boxes(int64_t scratch_floats) const {
    const int64_t tasks = std::min(worthwhile_tasks(sweep_), kWantedTasks);
    return even_count(
        std::min({tasks / even_count(blocks_), 1 + scratch_floats / sweep_.shape.weights(),
                  sweep_.shape.out_pixels() / (kPixelBatch * patches_.count())}));
  }

  Block block_at(int64_t index, const ConvolutionOperands& operands, float* sum) const {
    const ConvolutionShape& shape = sweep_.shape;
    const int64_t group = index / filter_blocks_ / channel_blocks_;
    const Interval channels =
        block_of(sweep_.depth(), block_channels_, index / filter_blocks_ % channel_blocks_);
    const Interval filters = block_of(sweep_.width(), block_filters_, index % filter_blocks_);
    const int64_t filter = group * sweep_.width() + filters.begin;
    return {channels.size(),
            filters.size(),
            operands.first + group * sweep_.depth() + channels.begin,
            operands.second + filter,
            shape.out_pixels() * shape.filters - filter,
            sum + channels.begin * shape.filters + filter};
  }

  void clear(const Block& block) const {
    for (int64_t tap = 0; tap < sweep_.shape.window.taps(); ++tap) {
      for (int64_t channel = 0; channel < block.channels; ++channel) {
        std::fill_n(block.sum + tap * tap_step() + channel * sweep_.shape.filters, block.filters,
                    0.0F);
      }
    }
  }

  void add_patch(const Block& block, const Patch& patch, float* scratch) const {
    auto* const x_rows = reinterpret_cast<int64_t*>(scratch + kPixelBatch * panel_width_);
    int64_t* const sum_rows = x_rows + most_rows();
    int64_t rows = 0;
    patches_.for_taps(patch, [&](int64_t tap, int64_t offset) {
      count_up(offset, 1, block.channels, x_rows + rows);
      count_up(tap * tap_step(), sweep_.shape.filters, block.channels, sum_rows + rows);
      rows += block.channels;
    });
    if (rows == 0) return;

    std::array<Terms, kPixelBatch> terms;
    std::array<int64_t, kPixelBatch> dy_rows;
    size_t runs = 0;
    const auto add = [&](int64_t source, int64_t target, int64_t count, int64_t position) {
      terms[runs++] = {source, position * panel_width_, count};
      count_up(target, patches_.target_step(), count, &dy_rows[position]);
    };
    patches_.for_pixels(patch, kPixelBatch, add, [&](int64_t pixels) {
      for (int64_t filter = 0; filter < block.filters; filter += panel_width_) {
        const int64_t width = std::min(panel_width_, block.filters - filter);
        gather_rows(block.dy + filter, block.dy_floats - filter, std::span(dy_rows).first(pixels),
                    width, scratch, panel_width_);
        multiply({rows,
                  width,
                  std::span(terms).first(runs),
                  block.x,
                  x_rows,
                  patches_.source_step(),
                  scratch,
                  panel_width_,
                  block.sum + filter,
                  sum_rows,
                  {.addend = block.sum + filter}});
      }
      runs = 0;
    });
  }

  Sweep sweep_;
  Patches patches_;
  int64_t panel_width_;
  int64_t block_channels_, block_filters_;
  int64_t channel_blocks_, filter_blocks_, blocks_;
  Boxes boxes_;
  PartialSums sums_;
};

}  // namespace

ConvolutionKernel direct_sweep(const Sweep& sweep, int64_t scratch_floats) {
  const DirectSweep kernel(sweep, scratch_floats);
  return {kernel, kernel.scratch()};
}

ConvolutionKernel direct_weight_gradient(const ConvolutionShape& shape, int64_t scratch_floats) {
  const DirectWeightGradient kernel(shape, scratch_floats);
  return {kernel, kernel.scratch()};
}

}  // namespace nntrainer::kernels
