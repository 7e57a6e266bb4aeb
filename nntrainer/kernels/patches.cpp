#include "kernels/patches.h"

#include <numeric>

namespace nntrainer::kernels {
namespace {

/// Adds the cells of `whole` to `axis`, cut wherever a tap enters or leaves the source's `extent`.
void add_spans(SpanAxis& axis, const Span& whole, int64_t extent) {
  for (int64_t cell = 0; cell < whole.cells;) {
    const int64_t source = whole.source + cell * axis.source_step;
    const Interval taps = steps_inside(source, axis.tap_source_step, whole.taps, extent);
    int64_t cells = whole.cells - cell;
    const auto stop_where = [&](int64_t tap, int64_t reaches) {
      cells = std::min(cells,
                       ceil_div(reaches - source - tap * axis.tap_source_step, axis.source_step));
    };
    if (taps.begin > 0) stop_where(taps.begin - 1, 0);
    if (taps.end > 0) stop_where(taps.end - 1, extent);
    axis.spans.push_back({whole.target + cell * axis.target_step, cells,
                          whole.tap + taps.begin * axis.tap_step, taps.size(),
                          taps.size() > 0 ? source + taps.begin * axis.tap_source_step : 0});
    cell += cells;
  }
}

SpanAxis forward_axis(const WindowAxis& window, int64_t extent) {
  SpanAxis axis{1, window.stride, 1, window.dilation};
  add_spans(axis, {0, window.outputs(extent), 0, window.size, -window.before}, extent);
  return axis;
}

/// Tap t of the flipped window reads, for target cell i, the source cell
/// (i + before - (reach - 1) + t * dilation) / stride, if that divides exactly.
SpanAxis adjoint_axis(const WindowAxis& window, int64_t extent) {
  const int64_t common = std::gcd(window.stride, window.dilation);
  SpanAxis axis{window.stride, 1, window.stride / common, window.dilation / common};
  for (int64_t phase = 0; phase < std::min(window.stride, extent); ++phase) {
    Span whole{phase, ceil_div(extent - phase, window.stride), 0, 0, 0};
    for (int64_t tap = 0; tap < window.size && whole.taps == 0; ++tap) {
      const int64_t scaled = phase + window.before - (window.reach() - 1) + tap * window.dilation;
      if (scaled % window.stride != 0) continue;
      whole.tap = tap;
      whole.taps = ceil_div(window.size - tap, axis.tap_step);
      whole.source = scaled / window.stride;
    }
    add_spans(axis, whole, window.outputs(extent));
  }
  return axis;
}

int64_t pieces(int64_t wanted, int64_t extent) {
  return std::max<int64_t>(1, std::min(wanted, extent));
}

}  // namespace

Boxes::Boxes(int64_t batch, const ImageLayout& target, int64_t wanted)
    : batch_(batch),
      target_(target),
      image_pieces_(pieces(wanted, batch)),
      row_pieces_(pieces(wanted / image_pieces_, target.height)),
      column_pieces_(pieces(wanted / image_pieces_ / row_pieces_, target.width)) {}

Box Boxes::operator[](int64_t index) const {
  return {piece_of(batch_, image_pieces_, index / column_pieces_ / row_pieces_),
          piece_of(target_.height, row_pieces_, index / column_pieces_ % row_pieces_),
          piece_of(target_.width, column_pieces_, index % column_pieces_)};
}

Span SpanAxis::clipped(Span span, Interval cells) const {
  if (cells.contains(span.target) && cells.contains(span.target + (span.cells - 1) * target_step)) {
    return span;
  }
  const Interval inside =
      steps_inside(span.target - cells.begin, target_step, span.cells, cells.size());
  span.target += inside.begin * target_step;
  span.source += inside.begin * source_step;
  span.cells = inside.size();
  return span;
}

Patches::Patches(const Sweep& sweep)
    : source_(sweep.source),
      target_(sweep.target),
      window_width_(sweep.shape.window.columns.size),
      rows_((sweep.adjoint ? adjoint_axis : forward_axis)(sweep.shape.window.rows,
                                                          sweep.shape.height)),
      columns_((sweep.adjoint ? adjoint_axis : forward_axis)(sweep.shape.window.columns,
                                                             sweep.shape.width)) {}

}  // namespace nntrainer::kernels
