#include "kernels/convolution/direct/convolution_interleaved.h"

#include <algorithm>

#include "kernels/convolution/common/patches.h"
#include "kernels/convolution/direct/interleaved_product.h"
#include "kernels/matrix/gemm_tiles.h"
#include "kernels/reduction/partial_sums.h"

namespace nntrainer::kernels {
namespace {

constexpr int64_t kBandFloats = 6 * 1024;

/// The batch as sets of one image for each lane. A set's source is interleaved whole, and its
/// target a band of rows at a time.
class Interleaving {
 public:
  explicit Interleaving(const Sweep& convolution)
      : sweep(convolution),
        patches(sweep),
        lanes(gemm_tiles().lanes),
        row_floats_(sweep.target.offset(0, 1, 0)),
        band_rows_(
            std::clamp<int64_t>(kBandFloats / (row_floats_ * lanes), 1, sweep.target.height)) {}

  /// Some rows of a set's target.
  struct Band {
    Interval rows;
    int64_t images;
    int64_t first, count;  // elements of an image
    int64_t offset;        // of the first in the tensor
  };

  /// Floats for interleaved `elements`, in whole cache lines.
  int64_t room_for(int64_t elements) const { return round_up(elements * lanes, kCacheLineFloats); }
  int64_t sets() const { return ceil_div(sweep.shape.batch, lanes); }
  int64_t source_floats() const { return room_for(sweep.source.floats()); }
  int64_t band_floats() const { return room_for(band_rows_ * row_floats_); }

  /// Interleaves the set's source into `memory`, then calls `visit(band)` for each band.
  template <typename Visit>
  void for_bands(int64_t set, const float* source, float* memory, const Visit& visit) const {
    const Interval images = block_of(sweep.shape.batch, lanes, set);
    const int64_t floats = sweep.source.floats();
    interleave(source + images.begin * floats, floats, images.size(), floats, memory);
    for (int64_t k = 0; k < ceil_div(sweep.target.height, band_rows_); ++k) {
      const Interval rows = block_of(sweep.target.height, band_rows_, k);
      visit(Band{rows, images.size(), rows.begin * row_floats_, rows.size() * row_floats_,
                 sweep.target.offset(images.begin, rows.begin, 0)});
    }
  }

  /// The patches' target offsets count from the start of the band.
  template <typename Visit>
  void for_patches(const Band& band, const Visit& visit) const {
    patches.for_each({{0, 1}, band.rows, {0, sweep.target.width}}, [&](Patch patch) {
      patch.rows.target -= band.rows.begin;
      visit(patch);
    });
  }

  void interleave_band(const Band& band, const float* target, float* to) const {
    interleave(target + band.offset, sweep.target.floats(), band.images, band.count, to);
  }

  Sweep sweep;
  Patches patches;
  int64_t lanes;

 private:
  int64_t row_floats_, band_rows_;
};

/// Each task takes a set. Its scratch holds the source, a band each of the target and the addend,
/// and the window's terms.
void sweep_set(const Interleaving& plan, int64_t set, const ConvolutionOperands& operands,
               const float* filters, float* source) {
  const Sweep& sweep = plan.sweep;
  const int64_t filter_step = gemm_tiles().panel_width;
  float* const target = source + plan.source_floats();
  float* const addend = target + plan.band_floats();
  auto* const room = reinterpret_cast<Terms*>(addend + plan.band_floats());
  Epilogue epilogue = operands.epilogue;
  if (epilogue.addend != nullptr) epilogue.addend = addend;
  plan.for_bands(set, operands.first, source, [&](const Interleaving::Band& band) {
    plan.for_patches(band, [&](const Patch& patch) {
      const auto terms = plan.patches.window_terms(patch, {0, sweep.depth()}, filter_step, room);
      plan.patches.for_pixels(patch, [&](const PixelBatch& pixels) {
        multiply_interleaved({pixels.count, sweep.width(), terms, source, pixels.sources.data(), 1,
                              filters, filter_step, target, pixels.targets.data()});
      });
    });
    if (epilogue.addend != nullptr) plan.interleave_band(band, operands.epilogue.addend, addend);
    if (epilogue != Epilogue()) finish_interleaved(epilogue, sweep.width(), band.count, target);
    deinterleave(target, band.count, operands.result + band.offset, sweep.target.floats(),
                 band.images);
  });
}

/// The scratch holds x, a band of dy, the sums, and two tables with an offset for each of the
/// weight's rows.
void add_sets(const Interleaving& plan, Interval sets, const ConvolutionOperands& operands,
              float* x, float* gradient) {
  const ConvolutionShape& shape = plan.sweep.shape;
  float* const dy = x + plan.source_floats();
  float* const sums = dy + plan.band_floats();
  auto* const x_rows = reinterpret_cast<int64_t*>(sums + plan.room_for(shape.weights()));
  int64_t* const sum_rows = x_rows + shape.window.taps() * shape.channels;
  const auto add_patch = [&](const Patch& patch) {
    const int64_t rows = plan.patches.window_rows(patch, shape.channels, x_rows, sum_rows);
    plan.patches.for_pixels(patch, [&](const PixelBatch& pixels) {
      accumulate_interleaved({rows, shape.filters, pixels.runs, x, x_rows,
                              plan.patches.source_step(), dy, plan.patches.target_step(), sums,
                              sum_rows});
    });
  };
  std::fill_n(sums, shape.weights() * plan.lanes, 0.0F);
  for (int64_t set = sets.begin; set < sets.end; ++set) {
    plan.for_bands(set, operands.first, x, [&](const Interleaving::Band& band) {
      plan.interleave_band(band, operands.second, dy);
      plan.for_patches(band, add_patch);
    });
  }
  sum_interleaved(sums, shape.weights(), gradient);
}

}  // namespace

bool can_interleave(const Sweep& sweep) {
  constexpr int64_t kCacheFloats = 64 * 1024;
  const int64_t most =
      std::max({sweep.source.floats(), sweep.target.offset(0, 1, 0), sweep.shape.weights()});
  return sweep.shape.groups == 1 && sweep.width() <= gemm_tiles().panel_width &&
         most * gemm_tiles().lanes <= kCacheFloats;
}

ConvolutionKernel interleaved_sweep(const Sweep& sweep) {
  const Interleaving plan(sweep);
  const int64_t taps = sweep.shape.window.taps();
  const auto run = [plan](const ConvolutionOperands& operands, const Workspace& workspace) {
    plan.sweep.pack(operands.second, 0, {0, plan.sweep.depth()}, {0, plan.sweep.width()},
                    workspace.shared());
    workspace.pool.for_each(plan.sets(), [&](int64_t set, int thread) {
      sweep_set(plan, set, operands, workspace.shared(), workspace.local(thread));
    });
  };
  return {
      run,
      {float_bytes(taps * sweep.depth() * gemm_tiles().panel_width),
       float_bytes(plan.source_floats() + 2 * plan.band_floats()) + taps * int64_t{sizeof(Terms)}}};
}

ConvolutionKernel interleaved_weight_gradient(const ConvolutionShape& shape) {
  constexpr int64_t kMostParts = 8;
  const Interleaving plan(Sweep(shape, false));
  const PartialSums sums{std::clamp<int64_t>(plan.sets(), 1, kMostParts), shape.weights()};
  const auto run = [plan, sums](const ConvolutionOperands& operands, const Workspace& workspace) {
    workspace.pool.for_each(sums.parts, [&](int64_t part, int thread) {
      add_sets(plan, piece_of(plan.sets(), sums.parts, part), operands, workspace.local(thread),
               sums.part(part, operands.result, workspace));
    });
    sums.add_up(operands.result, workspace);
  };
  const int64_t floats = plan.source_floats() + plan.band_floats() + plan.room_for(shape.weights());
  return {run,
          {sums.shared_bytes(), float_bytes(floats) + 2 * shape.window.taps() * shape.channels *
                                                          int64_t{sizeof(int64_t)}}};
}

}  // namespace nntrainer::kernels
