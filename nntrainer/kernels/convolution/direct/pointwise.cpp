#include "kernels/convolution/direct/pointwise.h"

#include <algorithm>

#include "kernels/matrix/gemm_tiles.h"

namespace nntrainer::kernels {
namespace {

// With more weights or fewer pixels, the product outweighs the traffic that streaming saves.
constexpr int64_t kMostWeights = 65536;
constexpr int64_t kLeastPixels = 512;

/// How the pixels are cut, and a thread's scratch: one chunk of x, then one of dy.
struct Chunks {
  explicit Chunks(const ConvolutionShape& s) {
    constexpr int64_t kSumFloats = 1 << 19;    // the tasks' weight gradients together
    constexpr int64_t kChunkFloats = 1 << 14;  // well within a second-level cache
    const int64_t tasks = std::clamp<int64_t>(kSumFloats / s.weights(), 8, 32);
    task_pixels = std::max<int64_t>(128, ceil_div(s.pixels(), tasks));
    const int64_t least = std::max<int64_t>(96, kChunkFloats / (s.channels + s.filters));
    const int64_t count = std::max<int64_t>(1, task_pixels / least);
    pixels = round_up(ceil_div(task_pixels, count), 2 * kTileRows);
    x_floats = round_up(pixels * s.channels, 16);
    dy_floats = round_up(pixels * s.filters + gemm_tiles().lanes, 16);
  }

  int64_t task_pixels, pixels;
  int64_t x_floats, dy_floats;
};

// Each product prefetches the next chunk of one of the operands on the wider side.

Range next_chunk(const ConvolutionShape& s, const Interval& pixels) {
  const int64_t wide = std::max(s.channels, s.filters);
  return {pixels.end * wide, pixels.size() * wide};
}

void forward_chunk(const ConvolutionShape& s, const Interval& pixels, const StreamedOperands& o,
                   const MatrixView& x, const float* packed, const NarrowProducts* narrow) {
  Gemm y{pixels.size(), s.filters, s.channels, x, {}, o.result + pixels.begin * s.filters,
         s.filters};
  y.bias = o.epilogue.bias;
  gemm_packed(y.in(narrow), packed,
              next_chunk(s, pixels).of(s.channels > s.filters ? o.x.x : o.result));
}

void backward_chunk(const ConvolutionShape& s, const Interval& pixels, const StreamedOperands& o,
                    const MatrixView& x, const float* packed, float* dy, float* dweight,
                    const NarrowProducts* narrow, float* scratch) {
  const bool narrows = s.channels > s.filters;
  o.dy.copy(pixels.begin, pixels.size(), s.filters, dy);
  const MatrixView dy_rows{dy, s.filters, 1};
  const Gemm share{s.channels, s.filters, pixels.size(), x.transposed(),
                   dy_rows,    dweight,   s.filters,     true};
  const std::span<const float> next = next_chunk(s, pixels).of(narrows ? o.result : o.dy.dy);
  if (narrow != nullptr) {
    pack(dy_rows, share.k, share.n, scratch, narrow);
    gemm_packed(share.in(narrow), scratch, next);
  } else {
    gemm_in_place(share, next);
  }
  if (o.result == nullptr) return;
  float* result = o.result + pixels.begin * s.channels;
  gemm_packed(
      Gemm{pixels.size(), s.channels, s.filters, dy_rows, {}, result, s.channels}.in(narrow),
      packed, next_chunk(s, pixels).of(narrows ? o.x.x : o.dy.x));
}

}  // namespace

bool suits_streamed_pointwise(const ConvolutionShape& s) {
  return s.window == Window{} && s.groups == 1 && s.weights() > 0 && s.weights() <= kMostWeights &&
         s.pixels() >= kLeastPixels;
}

StreamedKernel streamed_pointwise(const StreamedWork& work, const ConvolutionShape& s) {
  const Chunks chunks(s);
  const TaskShares shares(work, s, ceil_div(s.pixels(), chunks.task_pixels));
  const int64_t depth = work.backward ? s.filters : s.channels;
  const int64_t width = work.backward ? s.channels : s.filters;
  const NarrowProducts* narrow = std::min(depth, width) >= kFewestNarrowed ? work.narrow : nullptr;
  const int64_t packed_dy = narrow != nullptr ? packed_floats(chunks.pixels, s.filters, narrow) : 0;
  const auto run = [=](const StreamedOperands& o, const Workspace& workspace) {
    float* packed = workspace.shared() + shares.floats();
    const MatrixView weight{o.weight, s.filters, 1};
    if (o.result != nullptr)
      pack(work.backward ? weight.transposed() : weight, depth, width, packed, narrow);
    workspace.pool.for_ranges(
        s.pixels(), chunks.task_pixels, [&](int64_t begin, int64_t end, int thread) {
          const int64_t task = begin / chunks.task_pixels;
          float* scratch = workspace.local(thread);
          float* dweight = shares.start(task, workspace);
          for (int64_t first = begin; first < end; first += chunks.pixels) {
            const Interval pixels{first, std::min(end, first + chunks.pixels)};
            const MatrixView x{o.x.read(first, pixels.size(), s.channels, scratch), s.channels, 1};
            if (work.backward) {
              backward_chunk(s, pixels, o, x, packed, scratch + chunks.x_floats, dweight, narrow,
                             scratch + chunks.x_floats + chunks.dy_floats);
            } else {
              forward_chunk(s, pixels, o, x, packed, narrow);
            }
            shares.gather(task, first, pixels.size(), o, workspace);
          }
        });
    shares.finish(o, workspace);
  };
  return {run,
          {float_bytes(shares.floats() + packed_floats(depth, width, narrow)),
           float_bytes(chunks.x_floats + (work.backward ? chunks.dy_floats + packed_dy : 0))}};
}

}  // namespace nntrainer::kernels
