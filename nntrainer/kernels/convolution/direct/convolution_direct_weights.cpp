#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/convolution/common/indirect_product.h"
#include "kernels/convolution/common/patches.h"
#include "kernels/convolution/direct/convolution_direct.h"
#include "kernels/matrix/gemm_tiles.h"
#include "kernels/reduction/partial_sums.h"

namespace nntrainer::kernels {
namespace {

constexpr int64_t kWantedTasks = 16;
constexpr int64_t kBlockRows = 576;
constexpr int64_t kBlockFilters = 256;
constexpr int64_t kStrip = 64;  // channels of a batch of pixels that stay in the first-level cache
constexpr int64_t kStripStep = odd_lines(kStrip);

/// The size of equal blocks of at most about `most`, in whole `unit`s.
int64_t block_size(int64_t count, int64_t most, int64_t unit) {
  return std::min(count, round_up(ceil_div(count, ceil_div(count, most)), unit));
}

/// The taps and channels of the weight are the rows of the product and pixels its terms. A task
/// sums one box of pixels into one block of the weight; each box has its own partial sum.
class DirectWeightGradient {
 public:
  DirectWeightGradient(const ConvolutionShape& shape, int64_t scratch_floats)
      : sweep_(shape, false),
        patches_(sweep_),
        panel_width_(gemm_tiles().panel_width),
        block_channels_(
            block_size(sweep_.depth(), ceil_div(kBlockRows, shape.window.taps()), kStrip)),
        block_filters_(block_size(sweep_.width(), kBlockFilters, panel_width_)),
        channel_blocks_(ceil_div(sweep_.depth(), block_channels_)),
        filter_blocks_(ceil_div(sweep_.width(), block_filters_)),
        blocks_(shape.groups * channel_blocks_ * filter_blocks_),
        boxes_(shape.batch, sweep_.target, wanted_boxes(scratch_floats)),
        sums_{boxes_.count(), shape.weights()} {}

  /// A thread holds a batch's dy, a strip of its x, and two offsets for each row of a block.
  ScratchSize scratch() const {
    return {sums_.shared_bytes(),
            float_bytes(gathered_floats()) + 2 * most_rows() * int64_t{sizeof(int64_t)}};
  }

  void operator()(const ConvolutionOperands& operands, const Workspace& workspace) const {
    workspace.pool.for_each(boxes_.count() * blocks_, [&](int64_t task, int thread) {
      const Block block = block_at(task % blocks_, operands,
                                   sums_.part(task / blocks_, operands.result, workspace));
      clear(block);
      patches_.for_each(boxes_[task / blocks_], [&](const Patch& patch) {
        add_patch(block, patch, workspace.local(thread));
      });
    });
    sums_.add_up(operands.result, workspace);
  }

 private:
  /// Each tensor from the block's first channel or filter on.
  struct Block {
    int64_t channels, filters;
    std::span<const float> x, dy;
    float* sum;
  };

  int64_t most_rows() const { return sweep_.shape.window.taps() * block_channels_; }
  int64_t dy_step() const { return odd_lines(block_filters_); }
  /// Many channels put the pixels far apart, where they would evict each other from the cache.
  bool gathers_x() const { return block_channels_ >= kStrip && block_filters_ >= kStrip / 2; }
  int64_t gathered_floats() const {
    return PixelBatch::kMost * (dy_step() + (gathers_x() ? kStripStep : 0));
  }

  int64_t wanted_boxes(int64_t scratch_floats) const {
    const int64_t tasks = std::min(sweep_.worthwhile_tasks(), kWantedTasks);
    const int64_t pixels = sweep_.shape.out_pixels();
    return even_count(
        std::min({tasks / even_count(blocks_), 1 + scratch_floats / sweep_.shape.weights(),
                  pixels / (2 * PixelBatch::kMost * patches_.count())}));
  }

  Block block_at(int64_t index, const ConvolutionOperands& operands, float* sum) const {
    const ConvolutionShape& shape = sweep_.shape;
    const int64_t group = index / filter_blocks_ / channel_blocks_;
    const Interval channels =
        block_of(sweep_.depth(), block_channels_, index / filter_blocks_ % channel_blocks_);
    const Interval filters = block_of(sweep_.width(), block_filters_, index % filter_blocks_);
    const int64_t filter = group * sweep_.width() + filters.begin;
    const std::span x(operands.first, shape.pixels() * shape.channels);
    const std::span dy(operands.second, shape.out_pixels() * shape.filters);
    return {channels.size(), filters.size(), x.subspan(group * sweep_.depth() + channels.begin),
            dy.subspan(filter), sum + channels.begin * shape.filters + filter};
  }

  void clear(const Block& block) const {
    for (int64_t tap = 0; tap < sweep_.shape.window.taps(); ++tap) {
      for (int64_t channel = 0; channel < block.channels; ++channel) {
        std::fill_n(block.sum + (tap * sweep_.depth() + channel) * sweep_.shape.filters,
                    block.filters, 0.0F);
      }
    }
  }

  void add_patch(const Block& block, const Patch& patch, float* dy) const {
    float* const strip = dy + PixelBatch::kMost * dy_step();
    auto* const x_rows = reinterpret_cast<int64_t*>(dy + gathered_floats());
    int64_t* const sum_rows = x_rows + most_rows();
    const int64_t rows = patches_.window_rows(patch, block.channels, x_rows, sum_rows);
    if (rows == 0) return;
    patches_.for_pixels(patch, [&](PixelBatch& pixels) {
      gather_rows(block.dy, std::span(pixels.targets).first(pixels.count), block.filters, dy,
                  dy_step());
      int64_t position = 0;
      for (Terms& run : pixels.runs) {
        run.b = position * dy_step();
        position += run.count;
      }
      Lookahead ahead(rows * ceil_div(block.filters, panel_width_));
      if (blocks_ == 1) {
        ahead.add(block.x.data() + x_rows[rows - 1], patches_.next_sources(patch, pixels));
        ahead.add(block.dy.data(), patches_.next_targets(pixels));
      }
      const IndirectProduct product{
          rows, 0,         pixels.runs, block.x.data(), x_rows, patches_.source_step(),
          dy,   dy_step(), block.sum,   sum_rows};
      if (gathers_x()) return add_strips(product, block, pixels, strip, ahead);
      add_panels(product, block.filters, ahead);
    });
  }

  void add_strips(const IndirectProduct& whole, const Block& block, const PixelBatch& pixels,
                  float* strip, Lookahead& ahead) const {
    std::array<int64_t, kStrip> strip_rows;
    std::iota(strip_rows.begin(), strip_rows.end(), 0);
    const Terms terms{0, 0, pixels.count};
    for (int64_t row = 0; row < whole.rows;) {
      const int64_t rows = std::min(kStrip, block.channels - row % block.channels);
      gather_rows(block.x.subspan(whole.a_rows[row]), std::span(pixels.sources).first(pixels.count),
                  rows, strip, kStripStep);
      add_panels({rows, 0, std::span(&terms, 1), strip, strip_rows.data(), kStripStep, whole.b,
                  whole.b_step, whole.c, whole.c_rows + row},
                 block.filters, ahead);
      row += rows;
    }
  }

  void add_panels(IndirectProduct product, int64_t filters, Lookahead& ahead) const {
    for (; filters > 0;
         filters -= panel_width_, product.b += panel_width_, product.c += panel_width_) {
      product.width = std::min(panel_width_, filters);
      product.epilogue.addend = product.c;
      product.upcoming = ahead.take(product.rows);
      multiply(product);
    }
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

ConvolutionKernel direct_weight_gradient(const ConvolutionShape& shape, int64_t scratch_floats) {
  const DirectWeightGradient kernel(shape, scratch_floats);
  return {kernel, kernel.scratch()};
}

}  // namespace nntrainer::kernels
