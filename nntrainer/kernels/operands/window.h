#pragma once

#include <algorithm>
#include <cstdint>

namespace nntrainer::kernels {

/// The integers from `begin` up to, but not including, `end`. Never `end < begin`.
struct Interval {
  int64_t begin, end;

  int64_t size() const { return end - begin; }
  bool contains(int64_t i) const { return begin <= i && i < end; }
  bool operator==(const Interval& other) const = default;
};

/// The i in [0, count) for which `first + i * step` lies in [0, extent). `step` is positive.
inline Interval steps_inside(int64_t first, int64_t step, int64_t count, int64_t extent) {
  const int64_t end = first >= extent ? 0 : std::min(count, (extent - first + step - 1) / step);
  return {first >= 0 ? 0 : std::min(end, (step - 1 - first) / step), end};
}

/// How a convolution or pooling window slides along one axis of an image.
struct WindowAxis {
  int64_t size = 1;  // in taps
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;  // padding
  int64_t after = 0;

  /// The cells from the first tap to the last.
  int64_t reach() const { return (size - 1) * dilation + 1; }
  int64_t outputs(int64_t extent) const { return (extent + before + after - reach()) / stride + 1; }
  /// The input cell that `tap` reads for `output`. Cells outside the image are padding.
  int64_t source(int64_t output, int64_t tap) const {
    return output * stride - before + tap * dilation;
  }
  /// The taps of `output` that fall on an axis of `extent` cells.
  Interval taps_inside(int64_t output, int64_t extent) const {
    return steps_inside(source(output, 0), dilation, size, extent);
  }
  /// The outputs whose `tap` falls on an axis of `extent` cells.
  Interval outputs_inside(int64_t tap, int64_t extent) const {
    return steps_inside(source(0, tap), stride, outputs(extent), extent);
  }
  bool operator==(const WindowAxis& other) const = default;
};

struct Window {
  WindowAxis rows, columns;

  int64_t taps() const { return rows.size * columns.size; }
  bool operator==(const Window& other) const = default;
};

/// A window sliding over a batch of N:H:W:C images.
struct WindowedImages {
  int64_t batch, height, width, channels;
  Window window;

  int64_t out_height() const { return window.rows.outputs(height); }
  int64_t out_width() const { return window.columns.outputs(width); }
  int64_t pixels() const { return batch * height * width; }
  int64_t out_pixels() const { return batch * out_height() * out_width(); }
};

}  // namespace nntrainer::kernels
