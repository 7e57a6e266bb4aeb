#include "kernels/convolution/common/patches.h"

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
  std::vector<Span> phases;
  phases.reserve(std::min(window.stride, extent));
  for (int64_t phase = 0; phase < std::min(window.stride, extent); ++phase) {
    phases.push_back({phase, ceil_div(extent - phase, window.stride), 0, 0, 0});
  }
  // Each of the first taps serves another phase, and those `tap_step` later serve the same again.
  for (int64_t tap = 0; tap < std::min(window.size, axis.tap_step); ++tap) {
    const int64_t shift = window.before - (window.reach() - 1) + tap * window.dilation;
    const int64_t phase = (window.stride - shift % window.stride) % window.stride;
    if (phase >= extent) continue;
    phases[phase].tap = tap;
    phases[phase].taps = ceil_div(window.size - tap, axis.tap_step);
    phases[phase].source = (phase + shift) / window.stride;
  }
  for (const Span& phase : phases) add_spans(axis, phase, window.outputs(extent));
  return axis;
}

int64_t pieces(int64_t wanted, int64_t extent) {
  return std::max<int64_t>(1, std::min(wanted, extent));
}

/// As many floats as a full batch spans, right behind it, if it uses most of them. Each of its
/// pixels uses `cells` pixels of the tensor.
Interval following(int64_t count, std::span<const int64_t> offsets, int64_t channels,
                   int64_t cells) {
  if (count < PixelBatch::kMost) return {};
  const int64_t end = offsets.back() + channels;
  const int64_t spanned = end - offsets.front();
  return 2 * spanned < 3 * count * channels * cells ? Interval{end, end + spanned} : Interval{};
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
      depth_(sweep.depth()),
      rows_((sweep.adjoint ? adjoint_axis : forward_axis)(sweep.shape.window.rows,
                                                          sweep.shape.height)),
      columns_((sweep.adjoint ? adjoint_axis : forward_axis)(sweep.shape.window.columns,
                                                             sweep.shape.width)) {}

std::span<const Terms> Patches::window_terms(const Patch& patch, Interval depths, int64_t b_step,
                                             Terms* terms) const {
  size_t count = 0;
  for_taps(patch, [&](int64_t tap, int64_t offset) {
    const Terms next{offset + depths.begin, (tap * depth_ + depths.begin) * b_step, depths.size()};
    // Taps that are neighbours in both the source and b join into one run.
    Terms* last = count > 0 ? &terms[count - 1] : nullptr;
    if (last != nullptr && last->a + last->count == next.a &&
        last->b + last->count * b_step == next.b) {
      last->count += next.count;
    } else {
      terms[count++] = next;
    }
  });
  return {terms, count};
}

int64_t Patches::window_rows(const Patch& patch, int64_t channels, int64_t* source_rows,
                             int64_t* weight_rows) const {
  const int64_t filters = target_.channels;
  int64_t rows = 0;
  for_taps(patch, [&](int64_t tap, int64_t offset) {
    const int64_t first = tap * depth_ * filters;
    for (int64_t channel = 0; channel < channels; ++channel, ++rows) {
      source_rows[rows] = offset + channel;
      weight_rows[rows] = first + channel * filters;
    }
  });
  return rows;
}

Interval Patches::next_sources(const Patch& patch, const PixelBatch& pixels) const {
  const int64_t taps = patch.rows.taps * patch.columns.taps;
  return following(pixels.count, pixels.sources, source_.channels, std::min<int64_t>(taps, 4));
}

Interval Patches::next_targets(const PixelBatch& pixels) const {
  return following(pixels.count, pixels.targets, target_.channels, 1);
}

void Patches::fill(const Patch& patch, Cursor& cursor, PixelBatch& batch) const {
  const int64_t a_step = source_step();
  const int64_t b_step = target_step();
  auto [image, row, column] = cursor;
  int64_t held = 0;
  size_t runs = 0;
  while (held < PixelBatch::kMost && image < patch.images.end) {
    const Terms run{
        source_.offset(image, patch.rows.source + row * rows_.source_step, patch.columns.source) +
            column * a_step,
        target_.offset(image, patch.rows.target + row * rows_.target_step, patch.columns.target) +
            column * b_step,
        std::min(patch.columns.cells - column, PixelBatch::kMost - held)};
    batch.runs[runs++] = run;
#pragma omp simd
    for (int64_t i = 0; i < run.count; ++i) {
      batch.sources[held + i] = run.a + i * a_step;
      batch.targets[held + i] = run.b + i * b_step;
    }
    held += run.count;
    column += run.count;
    if (column < patch.columns.cells) break;
    column = 0;
    if (++row < patch.rows.cells) continue;
    row = 0;
    ++image;
  }
  cursor = {image, row, column};
  batch.count = held;
  batch.runs = batch.runs.first(runs);
}

}  // namespace nntrainer::kernels
