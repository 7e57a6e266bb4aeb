#include "kernels/convolution/direct/convolution_direct.h"

#include "kernels/convolution/common/indirect_product.h"
#include "kernels/convolution/common/patches.h"
#include "kernels/matrix/gemm_tiles.h"

namespace nntrainer::kernels {
namespace {

constexpr int64_t kWantedTasks = 16;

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
        slab_tasks_(even_count(sweep.worthwhile_tasks() / slabs_)),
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
      const float* packed =
          operands.is_packed ? operands.second + slab.begin * panel_floats_ : workspace.shared();
      if (!operands.is_packed) pack(operands.second, slab, workspace.shared(), workspace);
      workspace.pool.for_each(boxes_.count() * blocks, [&](int64_t task, int thread) {
        const Interval block = piece_of(slab.size(), blocks, task % blocks);
        const Panels panels{{slab.begin + block.begin, slab.begin + block.end},
                            packed + block.begin * panel_floats_};
        for (int64_t layer = 0; layer < layers_; ++layer) {
          const ConvolutionOperands part = for_layer(operands, layer);
          patches_.for_each(boxes_[task / blocks], [&](const Patch& patch) {
            sweep_patch(part, patch, piece_of(sweep_.depth(), layers_, layer), panels,
                        workspace.local<Terms>(thread));
          });
        }
      });
    }
  }

  int64_t packed_floats() const { return panels_ * panel_floats_; }

  void pack_ahead(const float* weight, float* packed, const Workspace& workspace) const {
    pack(weight, {0, panels_}, packed, workspace);
  }

 private:
  static constexpr int64_t kLeastSlab = 2;
  /// Every tile reads a panel again, so a larger one goes in layers that stay in the cache.
  static constexpr int64_t kCachedFloats = 80 << 10;

  /// Panels are numbered through all groups.
  struct Panels {
    Interval indices;
    const float* packed;
  };

  /// Each layer of the depth adds to those before it, and the last one finishes.
  ConvolutionOperands for_layer(ConvolutionOperands operands, int64_t layer) const {
    if (layer > 0) operands.epilogue.addend = operands.result;
    if (layer + 1 < layers_)
      operands.epilogue = {.addend = operands.epilogue.addend, .scale = operands.epilogue.scale};
    return operands;
  }

  /// A box should fill a few tiles in each patch, and reuse each panel that it reads.
  int64_t most_boxes() const {
    const int64_t pixels = sweep_.shape.batch * sweep_.target.height * sweep_.target.width;
    return even_count(pixels / std::max(2 * PixelBatch::kMost, 18 * patches_.count()));
  }

  Interval columns(int64_t panel) const {
    return block_of(sweep_.width(), panel_width_, panel % group_panels_);
  }

  void pack(const float* weight, Interval slab, float* packed, const Workspace& workspace) const {
    constexpr int64_t kFloatsPerTask = 16384;
    workspace.pool.for_ranges(
        slab.size(), ceil_div(kFloatsPerTask, panel_floats_), [&](int64_t begin, int64_t end, int) {
          for (int64_t k = begin; k < end; ++k) {
            sweep_.pack(weight, (slab.begin + k) / group_panels_, {0, sweep_.depth()},
                        columns(slab.begin + k), packed + k * panel_floats_);
          }
        });
  }

  void sweep_patch(const ConvolutionOperands& operands, const Patch& patch, Interval depths,
                   const Panels& panels, Terms* scratch) const {
    const auto terms = patches_.window_terms(patch, depths, panel_width_, scratch);
    bool is_cold = operands.is_packed;
    patches_.for_pixels(patch, [&](const PixelBatch& pixels) {
      Lookahead ahead(pixels.count * panels.indices.size());
      if (!terms.empty()) {
        ahead.add(operands.first + terms.back().a + terms.back().count - sweep_.depth(),
                  patches_.next_sources(patch, pixels));
      }
      if (panels.indices.size() == panels_) {
        ahead.add(operands.result, patches_.next_targets(pixels));
        ahead.add(operands.epilogue.addend, patches_.next_targets(pixels));
      }
      const float* packed = panels.packed;
      for (int64_t k = panels.indices.begin; k < panels.indices.end; ++k, packed += panel_floats_) {
        const int64_t group = k / group_panels_;
        const int64_t channel = group * sweep_.width() + columns(k).begin;
        multiply({pixels.count, columns(k).size(), terms, operands.first + group * sweep_.depth(),
                  pixels.sources.data(), 1, packed, panel_width_, operands.result + channel,
                  pixels.targets.data(), operands.epilogue.from(channel, channel),
                  ahead.take(pixels.count), is_cold ? packed + panel_floats_ : nullptr});
      }
      is_cold = false;
    });
  }

  Sweep sweep_;
  Patches patches_;
  int64_t panel_width_, panel_floats_;
  int64_t group_panels_, panels_;
  int64_t slabs_, slab_tasks_;
  Boxes boxes_;
  int64_t layers_ = std::min(sweep_.depth(), ceil_div(panel_floats_, kCachedFloats));
};

}  // namespace

ConvolutionKernel direct_sweep(const Sweep& sweep, int64_t scratch_floats) {
  // Pixels that are their own windows make one long row.
  ConvolutionShape shape = sweep.shape;
  if (shape.window == Window{} && shape.pixels() > 0)
    shape = {{1, 1, shape.pixels(), shape.channels, {}}, shape.filters, shape.groups};
  const DirectSweep kernel(Sweep(shape, sweep.adjoint), scratch_floats);
  return {kernel, kernel.scratch(), kernel.packed_floats(),
          std::bind_front(&DirectSweep::pack_ahead, kernel)};
}

}  // namespace nntrainer::kernels
