#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/convolution/common/indirect_product.h"
#include "kernels/convolution/common/sweep.h"

namespace nntrainer::kernels {

// A patch is a grid of target pixels whose windows have the same taps on the source: the inside of
// an image, each border and corner, and for a strided input gradient each phase of the stride.
// Working patch by patch needs no padded copy and multiplies no zeros.

/// A range of the target's images, rows and columns.
struct Box {
  Interval images, rows, columns;
};

/// Cuts a target into about `wanted` boxes: between images first, then rows, then columns.
class Boxes {
 public:
  Boxes(int64_t batch, const ImageLayout& target, int64_t wanted);

  int64_t count() const { return image_pieces_ * row_pieces_ * column_pieces_; }
  Box operator[](int64_t index) const;

 private:
  int64_t batch_;
  ImageLayout target_;
  int64_t image_pieces_, row_pieces_, column_pieces_;
};

/// A patch's extent along one axis.
struct Span {
  int64_t target, cells;  // the first target cell, and how many there are
  int64_t tap, taps;      // the first tap that meets the source, and how many do
  int64_t source;         // what the first tap reads for the first cell
};

/// The spans that cover one axis of the target, and the steps within each.
struct SpanAxis {
  int64_t target_step;  // from cell to cell
  int64_t source_step;
  int64_t tap_step;  // from tap to tap
  int64_t tap_source_step;
  std::vector<Span> spans{};

  /// The part of `span` in `cells`, which may be empty.
  Span clipped(Span span, Interval cells) const;
};

struct Patch {
  Interval images;
  Span rows, columns;
};

/// Where some pixels of a patch are: in the target, and what their first tap reads in the source.
struct PixelBatch {
  static constexpr int64_t kMost = 72;  // a multiple of every register tile's height

  int64_t count;
  std::array<int64_t, kMost> sources, targets;
  /// The same pixels as pieces of rows, with `a` in the source and `b` in the target.
  std::span<Terms> runs;
};

class Patches {
 public:
  explicit Patches(const Sweep& sweep);

  int64_t count() const { return static_cast<int64_t>(rows_.spans.size() * columns_.spans.size()); }
  /// The floats from a pixel of a patch to its right neighbour.
  int64_t source_step() const { return columns_.source_step * source_.channels; }
  int64_t target_step() const { return columns_.target_step * target_.channels; }

  /// Calls `visit(patch)` for the part in `box` of each patch that meets it.
  template <typename Visit>
  void for_each(const Box& box, const Visit& visit) const {
    for (const Span& row_span : rows_.spans) {
      const Span rows = rows_.clipped(row_span, box.rows);
      if (rows.cells == 0) continue;
      for (const Span& column_span : columns_.spans) {
        const Span columns = columns_.clipped(column_span, box.columns);
        if (columns.cells > 0) visit(Patch{box.images, rows, columns});
      }
    }
  }

  /// Calls `visit(tap, offset)` with each tap's index in the window, and the floats from what the
  /// first tap reads to what this one does.
  template <typename Visit>
  void for_taps(const Patch& patch, const Visit& visit) const {
    for (int64_t i = 0; i < patch.rows.taps; ++i) {
      const int64_t first =
          (patch.rows.tap + i * rows_.tap_step) * window_width_ + patch.columns.tap;
      for (int64_t j = 0; j < patch.columns.taps; ++j) {
        visit(first + j * columns_.tap_step,
              source_.offset(0, i * rows_.tap_source_step, j * columns_.tap_source_step));
      }
    }
  }

  /// Those `depths` of the patch's window as the terms of a product whose b is
  /// [tap][depth][`b_step`]. `terms` has room for each tap.
  std::span<const Terms> window_terms(const Patch& patch, Interval depths, int64_t b_step,
                                      Terms* terms) const;

  /// The patch's window as the rows of a product whose c is a weight's gradient: for `channels`
  /// channels of each tap, their offsets in the source and the weight. Returns how many there are.
  int64_t window_rows(const Patch& patch, int64_t channels, int64_t* source_rows,
                      int64_t* weight_rows) const;

  /// Calls `visit(batch)` until it has seen all the pixels.
  template <typename Visit>
  void for_pixels(const Patch& patch, const Visit& visit) const {
    std::array<Terms, PixelBatch::kMost> runs;
    PixelBatch batch;
    for (Cursor next{patch.images.begin}; next.image < patch.images.end;) {
      batch.runs = runs;
      fill(patch, next, batch);
      visit(batch);
    }
  }

  // The floats that the batch after `pixels` will most likely cover, for prefetching. They are
  // empty where a batch is spread too thinly for that to pay.
  Interval next_sources(const Patch& patch, const PixelBatch& pixels) const;
  Interval next_targets(const PixelBatch& pixels) const;

 private:
  struct Cursor {
    int64_t image, row = 0, column = 0;
  };

  void fill(const Patch& patch, Cursor& cursor, PixelBatch& batch) const;

  ImageLayout source_, target_;
  int64_t window_width_;
  int64_t depth_;
  SpanAxis rows_, columns_;
};

}  // namespace nntrainer::kernels
