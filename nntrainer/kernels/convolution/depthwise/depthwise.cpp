// All three passes walk the rows of one image (y forward, x backward) and link each to a few rows
// of the other (x forward, dy backward). Those source rows are read where they lie, or if they have
// to be normalised, from a ring in the thread's scratch. Backward, a stride splits a row into
// phases, each of which sees its own taps at stride 1.

#include "kernels/convolution/depthwise/depthwise.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/convolution/depthwise/depthwise_line.h"

namespace nntrainer::kernels {
namespace {

/// Along one axis, the taps of one position and the source cells that they read, in rising order.
struct Links {
  int64_t count = 0;
  int64_t tap = 0, tap_step = 1;
  int64_t cell = 0, cell_step = 1;

  Links inside(int64_t extent) const {
    if (cell >= 0 && cell + (count - 1) * cell_step < extent) return *this;
    const Interval kept = steps_inside(cell, cell_step, count, extent);
    return {kept.size(), tap + kept.begin * tap_step, tap_step, cell + kept.begin * cell_step,
            cell_step};
  }
};

Links links_of(const WindowAxis& axis, int64_t position, bool backward) {
  if (!backward) return {axis.size, 0, 1, axis.source(position, 0), axis.dilation};
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  const int64_t period = axis.stride / common;
  for (int64_t tap = axis.size - 1; tap >= 0; --tap) {
    const int64_t distance = position - axis.source(0, tap);
    if (distance % axis.stride != 0) continue;
    return {tap / period + 1, tap, -period, distance / axis.stride, axis.dilation / common};
  }
  return {};
}

/// A column of pixels is the same memory as a row, along which the kernels work.
ConvolutionShape lying(ConvolutionShape shape) {
  if (shape.width > 1 || shape.window.columns.size > 1 || shape.out_width() > 1 ||
      shape.window.columns.before > 0)
    return shape;
  std::swap(shape.height, shape.width);
  shape.window = {{}, shape.window.rows};
  return shape;
}

/// Which rows and columns are linked, and how the source rows are kept.
struct Layout {
  Layout(const ConvolutionShape& s, bool backward)
      : window(s.window),
        backward(backward),
        channels(s.channels),
        height(backward ? s.height : s.out_height()),
        width(backward ? s.width : s.out_width()),
        source_height(backward ? s.out_height() : s.height),
        source_width(backward ? s.out_width() : s.width),
        stride(backward || width == 1 ? 1 : window.columns.stride),
        period(backward ? window.columns.stride : 1) {
    const int64_t reach = (window.rows.reach() - 1) / (backward ? window.rows.stride : 1) + 1;
    slots = std::max<int64_t>(1, std::min(reach, source_height));
    slot_floats = round_up(source_width * channels, 16);
    // Smaller tensors are in the cache already.
    constexpr int64_t kCachedFloats = 1 << 17;
    if (s.pixels() * channels <= kCachedFloats) return;
    fetched_floats = width * channels / phases();
    fetched_source_floats = source_height * source_width * channels / height / phases();
  }

  int64_t phases() const { return std::min(period, width); }
  int64_t pixels(int64_t phase) const {
    return period == 1 ? width : ceil_div(width - phase, period);
  }
  Links down(int64_t row) const {
    return links_of(window.rows, row, backward).inside(source_height);
  }
  Links across(int64_t phase) const { return links_of(window.columns, phase, backward); }

  Window window;
  bool backward;
  int64_t channels, height, width, source_height, source_width;
  int64_t stride;  // between the sources of a phase's pixels
  int64_t period;  // between those pixels
  int64_t slots;

  int64_t slot_floats;
  // What each line prefetches.
  int64_t fetched_floats = 0;
  int64_t fetched_source_floats = 0;
};

/// The source rows that a task has read last.
class Ring {
 public:
  static int64_t bytes(const Layout& layout, bool normalizes = true) {
    return round_up(16 * layout.slots, 64) +
           (normalizes ? float_bytes(layout.slots * layout.slot_floats) : 0);
  }

  Ring(const Layout& layout, const PixelSource& source, void* scratch)
      : layout_(layout),
        source_(source),
        held_(static_cast<int64_t*>(scratch)),
        starts_(reinterpret_cast<const float**>(held_ + layout.slots)),
        slots_(static_cast<float*>(scratch) + bytes(layout, false) / float_bytes(1)) {
    std::fill_n(held_, layout.slots, -1);
  }

  /// The linked rows of `image`. They hold until the next call.
  const float* const* fetch(int64_t image, const Links& rows) {
    const int64_t floats = layout_.source_width * layout_.channels;
    for (int64_t k = 0; k < rows.count; ++k) {
      const int64_t row = image * layout_.source_height + rows.cell + k * rows.cell_step;
      frontier_ = std::max(frontier_, (row + 1) * floats);
      starts_[k] = source_.norm ? normalized(row) : source_.x + row * floats;
    }
    return starts_;
  }

  const PixelSource& source() const { return source_; }

  /// The next part of the source that has been neither fetched nor returned from here.
  Range upcoming(int64_t floats) { return {std::exchange(frontier_, frontier_ + floats), floats}; }

 private:
  const float* normalized(int64_t row) {
    const int64_t slot = row % layout_.slots;
    float* pixels = slots_ + slot * layout_.slot_floats;
    if (std::exchange(held_[slot], row) != row)
      source_.copy(row * layout_.source_width, layout_.source_width, layout_.channels, pixels);
    return pixels;
  }

  const Layout& layout_;
  const PixelSource& source_;
  int64_t* held_;
  const float** starts_;
  float* slots_;
  int64_t frontier_ = 0;
};

/// Computes one row of one image. `x` is that row's pixels if `dweight` is wanted.
void compute_row(const Layout& layout, Ring& ring, int64_t image, int64_t own_row,
                 const StreamedOperands& o, const float* x, float* dweight) {
  const int64_t channels = layout.channels;
  const int64_t phases = layout.phases();
  const Links down = layout.down(own_row);
  const int64_t kernel_width = layout.window.columns.size;
  const int64_t floats = layout.width * channels;
  const int64_t first = (image * layout.height + own_row) * floats;
  for (int64_t phase = 0; phase < phases; ++phase) {
    const Links across = layout.across(phase);
    DepthwiseLine line{channels,
                       layout.pixels(phase),
                       layout.period * channels,
                       down.count,
                       across.count,
                       layout.stride,
                       across.cell_step,
                       ring.fetch(image, down),
                       across.cell,
                       layout.source_width,
                       down.tap_step * kernel_width * channels,
                       across.tap_step * channels};
    const int64_t tap = down.count == 0 ? 0 : (down.tap * kernel_width + across.tap) * channels;
    const Range next_row = {first + floats + phase * layout.fetched_floats, layout.fetched_floats};
    const Range next_source = ring.upcoming(layout.fetched_source_floats);
    if (x != nullptr) {
      line.next[0] = next_row.of(o.x.x);
      line.next[1] = next_source.of(ring.source().dy);
      depthwise_line_weights(line, x + phase * channels, dweight + tap);
    }
    if (o.result == nullptr) continue;
    line.next[0] = next_source.of(ring.source().x);
    line.next[1] = next_row.of(o.result);
    const int64_t offset = first + phase * channels;
    depthwise_line(line, o.weight + tap, o.epilogue.from(offset, 0), o.result + offset);
  }
}

/// A task reads some rows that its neighbour reads too, and has sums of its own to zero and add.
int64_t rows_per_task(const Layout& layout, int64_t rows, const StreamedWork& work) {
  constexpr int64_t kMostTasks = 32;
  const int64_t width = std::max<int64_t>(1, layout.width);
  const int64_t least_pixels = work.weight_gradient ? 64 : 24;
  return std::max({ceil_div(rows, kMostTasks), int64_t{4}, ceil_div(least_pixels, width),
                   4096 / (width * layout.channels)});
}

}  // namespace

StreamedKernel streamed_depthwise(const StreamedWork& work, const ConvolutionShape& shape) {
  const Layout layout(lying(shape), work.backward);
  const int64_t rows = shape.batch * layout.height;
  const int64_t grain = rows_per_task(layout, rows, work);
  const TaskShares shares(work, shape, ceil_div(rows, grain));
  const auto run = [=](const StreamedOperands& o, const Workspace& workspace) {
    workspace.pool.for_ranges(rows, grain, [&](int64_t begin, int64_t end, int thread) {
      Ring ring(layout, work.backward ? o.dy : o.x, workspace.local(thread));
      float* buffer = workspace.local(thread) + Ring::bytes(layout) / float_bytes(1);
      const int64_t task = begin / grain;
      float* dweight = shares.start(task, workspace);
      int64_t image = begin / layout.height;
      for (int64_t row = begin; row < end; ++row) {
        if (row == (image + 1) * layout.height) ++image;
        const int64_t first = row * layout.width;
        const float* x =
            work.weight_gradient ? o.x.read(first, layout.width, layout.channels, buffer) : nullptr;
        compute_row(layout, ring, image, row - image * layout.height, o, x, dweight);
        shares.gather(task, first, layout.width, o, workspace);
      }
    });
    shares.finish(o, workspace);
  };
  const int64_t buffer_floats = work.weight_gradient ? layout.width * layout.channels : 0;
  return {run, {float_bytes(shares.floats()), Ring::bytes(layout) + float_bytes(buffer_floats)}};
}

int64_t depthwise_scratch(const ConvolutionShape& shape) {
  return Ring::bytes(Layout(lying(shape), false), false);
}

void depthwise(const ConvolutionShape& shape, const ConvolutionOperands& o, void* scratch) {
  const Layout layout(lying(shape), false);
  const StreamedOperands operands{{o.first}, {}, o.second, o.epilogue, o.result};
  Ring ring(layout, operands.x, scratch);
  for (int64_t row = 0; row < layout.height; ++row)
    compute_row(layout, ring, 0, row, operands, nullptr, nullptr);
}

ConvolutionKernel depthwise_kernel(ConvolutionPass pass, const ConvolutionShape& shape) {
  const bool weights = pass == ConvolutionPass::kWeightGradient;
  const StreamedKernel kernel = streamed_depthwise(
      {.backward = pass != ConvolutionPass::kForward, .weight_gradient = weights}, shape);
  const auto run = [weights, run = kernel.run](const ConvolutionOperands& o,
                                               const Workspace& workspace) {
    if (weights) return run({.x = {o.first}, .dy = {o.second}, .dweight = o.result}, workspace);
    run({{o.first}, {o.first}, o.second, o.epilogue, o.result}, workspace);
  };
  return {run, kernel.scratch};
}

}  // namespace nntrainer::kernels
