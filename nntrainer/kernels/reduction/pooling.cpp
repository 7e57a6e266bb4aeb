#include "kernels/reduction/pooling.h"

#include <algorithm>
#include <limits>

#include "base/shape.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduction/pooling.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {
namespace {

// A vector may run past its pixel's channels into the next pixels of the task, which are written
// later or have zero added. So few or odd channels need no partial vectors but at a task's end.

using Taps = hn::RebindToSigned<Floats>;
using TapVec = hn::Vec<Taps>;
constexpr Taps kTaps;
constexpr hn::Rebind<uint8_t, Floats> kBytes;

template <typename Choice>
HWY_INLINE TapVec load_choices(const Choice* from, int64_t count) {
  if (HWY_UNLIKELY(count < kLanes)) {
    int32_t lanes[kLanes] = {};
    std::copy_n(from, count, lanes);
    return hn::LoadU(kTaps, lanes);
  }
  if constexpr (sizeof(Choice) == 1) {
    return hn::PromoteTo(kTaps, hn::LoadU(kBytes, from));
  } else {
    return hn::LoadU(kTaps, from);
  }
}

template <typename Choice>
HWY_INLINE void store_choices(TapVec taps, Choice* to, int64_t count) {
  if (HWY_UNLIKELY(count < kLanes)) {
    int32_t lanes[kLanes];
    hn::StoreU(taps, kTaps, lanes);
    std::copy_n(lanes, count, to);
  } else if constexpr (sizeof(Choice) == 1) {
    hn::StoreU(hn::U8FromU32(hn::BitCast(kWords, taps) & word(255)), kBytes, to);
  } else {
    hn::StoreU(taps, kTaps, to);
  }
}

/// `WindowAxis::taps_inside` for an extent that starts anywhere, with no division in the interior.
HWY_INLINE Interval taps_on(const WindowAxis& axis, int64_t output, const Interval& cells) {
  if (axis.before == 0 && axis.after == 0) return {0, axis.size};
  const int64_t first = axis.source(output, 0) - cells.begin;
  if (first >= 0 && first + axis.reach() <= cells.size()) return {0, axis.size};
  return steps_inside(first, axis.dilation, axis.size, cells.size());
}

HWY_INLINE Vec divisor(const Window& window, const CountedCells& counted, int64_t row,
                       int64_t column) {
  return splat(static_cast<float>(taps_on(window.rows, row, counted.rows).size() *
                                  taps_on(window.columns, column, counted.columns).size()));
}

/// One vector of the result.
struct Place {
  int64_t row, column;
  int64_t offset;
  int64_t room;  // the elements that may be touched from there on
};

/// Calls `body(place, first tap, for_taps)` for each vector of the output rows `rows`, counted
/// across the batch. `for_taps(visit)` calls `visit(tap, vector of x)`.
template <typename Body>
HWY_INLINE void for_windows(const WindowedImages in, Interval rows, const float* x,
                            const Body& body) {
  const WindowAxis& down = in.window.rows;
  const WindowAxis& across = in.window.columns;
  const int64_t height = in.out_height();
  const int64_t width = in.out_width();
  const int64_t x_end = in.pixels() * in.channels;
  const int64_t y_end = rows.end * width * in.channels;
  const int64_t row_step = down.dilation * in.width * in.channels;
  const int64_t column_step = across.dilation * in.channels;
  for (int64_t line = rows.begin; line < rows.end; ++line) {
    const int64_t row = line % height;
    const Interval ky = taps_on(down, row, {0, in.height});
    const int64_t top = (line / height * in.height + down.source(row, ky.begin)) * in.width;
    for (int64_t column = 0; column < width; ++column) {
      const Interval kx = taps_on(across, column, {0, in.width});
      for (int64_t c = 0; c < in.channels; c += kLanes) {
        const auto for_taps = [&](const auto& visit) HWY_ATTR {
          int64_t left = (top + across.source(column, kx.begin)) * in.channels + c;
#pragma GCC unroll 2
          for (int64_t i = ky.begin; i < ky.end; ++i, left += row_step) {
#pragma GCC unroll 2
            for (int64_t j = kx.begin, at = left; j < kx.end; ++j, at += column_step) {
              visit(i * across.size + j, load(x + at, x_end - at));
            }
          }
        };
        const int64_t offset = (line * width + column) * in.channels + c;
        body(Place{row, column, offset, y_end - offset}, ky.begin * across.size + kx.begin,
             for_taps);
      }
    }
  }
}

/// Sets the input rows `rows` of dx to the sums of `share(place, tap)` over the taps that read
/// them.
template <typename Share>
HWY_INLINE void spread(const WindowedImages in, Interval rows, float* dx, const Share& share) {
  const WindowAxis& down = in.window.rows;
  const WindowAxis& across = in.window.columns;
  const int64_t height = in.out_height();
  const int64_t width = in.out_width();
  const int64_t y_end = in.out_pixels() * in.channels;
  const int64_t x_end = rows.end * in.width * in.channels;
  std::fill(dx + rows.begin * in.width * in.channels, dx + x_end, 0.0F);
  for (int64_t kx = 0; kx < across.size; ++kx) {
    const Interval columns = across.outputs_inside(kx, in.width);
    for (int64_t line = rows.begin; line < rows.end; ++line) {
      for (int64_t ky = 0; ky < down.size; ++ky) {
        const int64_t start = line % in.height - down.source(0, ky);
        const int64_t row = start / down.stride;
        if (start < 0 || start % down.stride != 0 || row >= height) continue;
        const int64_t first = (line / in.height * height + row) * width;
        for (int64_t column = columns.begin; column < columns.end; ++column) {
          for (int64_t c = 0; c < in.channels; c += kLanes) {
            const int64_t from = (first + column) * in.channels + c;
            const int64_t to = (line * in.width + across.source(column, kx)) * in.channels + c;
            Vec part = share(Place{row, column, from, y_end - from}, ky * across.size + kx);
            if (c + kLanes > in.channels) {
              part = hn::IfThenElseZero(hn::FirstN(kFloats, in.channels - c), part);
            }
            store(load(dx + to, x_end - to) + part, dx + to, x_end - to);
          }
        }
      }
    }
  }
}

HWY_INLINE TapVec splat_tap(int64_t tap) { return hn::Set(kTaps, static_cast<int32_t>(tap)); }

template <typename Choice>
HWY_FLATTEN void choose(const WindowedImages& in, Interval rows, Clamp clamp, const float* x,
                        float* y, Choice* choice) {
  const Vec low = splat(clamp.low);
  const Vec high = splat(clamp.high);
  for_windows(in, rows, x, [&](const Place& place, int64_t first, const auto& for_taps) HWY_ATTR {
    Vec best = splat(-std::numeric_limits<float>::infinity());
    TapVec best_tap = splat_tap(first);
    for_taps([&](int64_t tap, Vec value) HWY_ATTR {
      const auto wins = hn::Or(value > best, hn::IsNaN(value));
      best = hn::IfThenElse(wins, value, best);
      best_tap = hn::IfThenElse(hn::RebindMask(kTaps, wins), splat_tap(tap), best_tap);
    });
    store(at_most(at_least(best, low), high), y + place.offset, place.room);
    if (choice == nullptr) return;
    const auto clamped = hn::RebindMask(kTaps, hn::Or(best <= low, best >= high));
    store_choices(best_tap | hn::VecFromMask(kTaps, clamped), choice + place.offset, place.room);
  });
}

template <typename Choice>
HWY_INLINE Vec chosen_part(const float* dy, const Choice* choice, int64_t offset, int64_t room,
                           TapVec tap) {
  const auto chosen = load_choices(choice + offset, room) == tap;
  return hn::IfThenElseZero(hn::RebindMask(kFloats, chosen), load(dy + offset, room));
}

template <typename Choice>
HWY_FLATTEN void route(const WindowedImages& in, Interval rows, const float* dy,
                       const Choice* choice, float* dx) {
  spread(in, rows, dx, [&](const Place& place, int64_t tap) HWY_ATTR {
    return chosen_part(dy, choice, place.offset, place.room, splat_tap(tap));
  });
}

/// The commonest window by far. It is compiled apart, with its loops unrolled.
constexpr Window kHalving = {{2, 2}, {2, 2}};

HWY_FLATTEN void choose_halving(const WindowedImages& in, Interval rows, Clamp clamp,
                                const float* x, float* y, uint8_t* choice) {
  choose({in.batch, in.height, in.width, in.channels, kHalving}, rows, clamp, x, y, choice);
}

/// Each cell is in one window at most, so it is written once and in order.
HWY_FLATTEN void route_halving(const WindowedImages& images, Interval rows, const float* dy,
                               const uint8_t* choice, float* dx) {
  const WindowedImages in = images;  // a copy, which no store can alias
  const int64_t height = in.height / 2;
  const int64_t row_floats = in.width / 2 * in.channels;
  const int64_t y_end = in.batch * height * row_floats;
  const int64_t x_end = rows.end * in.width * in.channels;
  for (int64_t line = rows.begin; line < rows.end; ++line) {
    const int64_t row = line % in.height;
    const int64_t first = (line / in.height * height + row / 2) * row_floats;
    const int64_t last = row / 2 < height ? first + row_floats : first;
    int64_t to = line * in.width * in.channels;
    for (int64_t from = first; from < last; from += in.channels) {
#pragma GCC unroll 2
      for (int64_t kx = 0; kx < 2; ++kx, to += in.channels) {
        const TapVec tap = splat_tap(row % 2 * 2 + kx);
        for (int64_t c = 0; c < in.channels; c += kLanes) {
          store(chosen_part(dy, choice, from + c, y_end - from - c, tap), dx + to + c,
                x_end - to - c);
        }
      }
    }
    std::fill(dx + to, dx + (line + 1) * in.width * in.channels, 0.0F);
  }
}

}  // namespace

void max_rows(const WindowedImages& in, Interval rows, Clamp clamp, const float* x, float* y,
              void* choice) {
  if (in.window.taps() > kMaxByteTaps) {
    return choose(in, rows, clamp, x, y, static_cast<int32_t*>(choice));
  }
  const auto kernel = in.window == kHalving ? choose_halving : choose<uint8_t>;
  kernel(in, rows, clamp, x, y, static_cast<uint8_t*>(choice));
}

void max_gradient_rows(const WindowedImages& in, Interval rows, const float* dy, const void* choice,
                       float* dx) {
  if (in.window.taps() > kMaxByteTaps) {
    return route(in, rows, dy, static_cast<const int32_t*>(choice), dx);
  }
  const auto kernel = in.window == kHalving ? route_halving : route<uint8_t>;
  kernel(in, rows, dy, static_cast<const uint8_t*>(choice), dx);
}

HWY_FLATTEN void average_rows(const WindowedImages& in, Interval rows, CountedCells counted,
                              const float* x, float* y) {
  const Window window = in.window;
  for_windows(in, rows, x, [&](const Place& place, int64_t, const auto& for_taps) HWY_ATTR {
    Vec sum = splat(0);
    for_taps([&](int64_t /*tap*/, Vec value) HWY_ATTR { sum += value; });
    store(sum / divisor(window, counted, place.row, place.column), y + place.offset, place.room);
  });
}

HWY_FLATTEN void average_gradient_rows(const WindowedImages& in, Interval rows,
                                       CountedCells counted, const float* dy, float* dx) {
  const Window window = in.window;
  spread(in, rows, dx, [&](const Place& place, int64_t /*tap*/) HWY_ATTR {
    return load(dy + place.offset, place.room) / divisor(window, counted, place.row, place.column);
  });
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(max_rows);
HWY_EXPORT(max_gradient_rows);
HWY_EXPORT(average_rows);
HWY_EXPORT(average_gradient_rows);

namespace {

/// Calls `body(rows)` on pieces of the batch's rows, of which an image has `height`.
template <typename Body>
void for_rows(const WindowedImages& in, int64_t height, ThreadPool& pool, const Body& body) {
  constexpr int64_t kInputsPerTask = 4096;
  const int64_t grain = kInputsPerTask * height / (in.height * in.width * in.channels + 1) + 1;
  pool.for_ranges(in.batch * height, grain,
                  [&](int64_t begin, int64_t end, int) { body(Interval{begin, end}); });
}

}  // namespace

void max_pool(const WindowedImages& images, const Clamp& clamp, const float* x, float* y,
              void* choice, ThreadPool& pool) {
  for_rows(images, images.out_height(), pool, [&](Interval rows) {
    HWY_DYNAMIC_DISPATCH(max_rows)(images, rows, clamp, x, y, choice);
  });
}

void max_pool_gradient(const WindowedImages& images, const float* dy, const void* choice, float* dx,
                       ThreadPool& pool) {
  for_rows(images, images.height, pool, [&](Interval rows) {
    HWY_DYNAMIC_DISPATCH(max_gradient_rows)(images, rows, dy, choice, dx);
  });
}

void average_pool(const WindowedImages& images, const CountedCells& counted, const float* x,
                  float* y, ThreadPool& pool) {
  for_rows(images, images.out_height(), pool,
           [&](Interval rows) { HWY_DYNAMIC_DISPATCH(average_rows)(images, rows, counted, x, y); });
}

void average_pool_gradient(const WindowedImages& images, const CountedCells& counted,
                           const float* dy, float* dx, ThreadPool& pool) {
  for_rows(images, images.height, pool, [&](Interval rows) {
    HWY_DYNAMIC_DISPATCH(average_gradient_rows)(images, rows, counted, dy, dx);
  });
}

}  // namespace nntrainer::kernels
#endif
