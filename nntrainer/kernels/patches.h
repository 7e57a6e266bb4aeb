#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "kernels/sweep.h"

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

  /// Walks the pixels in batches of at most `limit`. Calls `add(source, target, count, position)`
  /// for each piece of a row, with its first pixel's offsets and place in the batch, and then
  /// `flush(pixels)` for the batch.
  template <typename Add, typename Flush>
  void for_pixels(const Patch& patch, int64_t limit, const Add& add, const Flush& flush) const {
    int64_t held = 0;
    for (int64_t image = patch.images.begin; image < patch.images.end; ++image) {
      for (int64_t i = 0; i < patch.rows.cells; ++i) {
        const int64_t source =
            source_.offset(image, patch.rows.source + i * rows_.source_step, patch.columns.source);
        const int64_t target =
            target_.offset(image, patch.rows.target + i * rows_.target_step, patch.columns.target);
        for (int64_t j = 0; j < patch.columns.cells;) {
          const int64_t count = std::min(patch.columns.cells - j, limit - held);
          add(source + j * source_step(), target + j * target_step(), count, held);
          j += count;
          held += count;
          if (held == limit) flush(std::exchange(held, 0));
        }
      }
    }
    if (held > 0) flush(held);
  }

 private:
  ImageLayout source_, target_;
  int64_t window_width_;
  SpanAxis rows_, columns_;
};

}  // namespace nntrainer::kernels
