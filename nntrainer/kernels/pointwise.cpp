#include "kernels/pointwise.h"

#include <algorithm>

#include "kernels/gemm.h"

namespace nntrainer::kernels {
namespace {

/// Pixels that are computed together: a multiple of the GEMM's tile rows.
int64_t chunk_pixels(const ConvolutionShape& s) {
  return std::max<int64_t>(48, 16384 / (s.channels + s.filters) / 24 * 24);
}

}  // namespace

bool suits_streamed_pointwise(const ConvolutionShape& s) {
  return s.window == Window{} && s.groups == 1 && s.weights() <= 32768 && s.pixels() >= 512;
}

StreamedKernel streamed_pointwise(const StreamedWork& work, const ConvolutionShape& s) {
  const int64_t chunk = chunk_pixels(s);
  const int64_t grain = std::max<int64_t>(128, ceil_div(s.pixels(), 32));
  const TaskShares shares(work, s, ceil_div(s.pixels(), grain));
  // The result is the product of a chunk with the weight, which is transposed backward.
  const int64_t depth = work.backward ? s.filters : s.channels;
  const int64_t width = work.backward ? s.channels : s.filters;
  const int64_t x_floats = round_up(chunk * s.channels, 16);
  const int64_t dy_floats = work.backward ? round_up(chunk * s.filters, 16) : 0;

  const auto run = [=](const StreamedOperands& o, const Workspace& workspace) {
    float* packed = workspace.shared() + shares.floats();
    const MatrixView weight{o.weight, s.filters, 1};
    if (o.result != nullptr)
      pack(work.backward ? weight.transposed() : weight, depth, width, packed);
    workspace.pool.for_ranges(s.pixels(), grain, [&](int64_t begin, int64_t end, int thread) {
      float* scratch = workspace.local(thread);
      float* dweight = shares.start(begin / grain, workspace);
      for (int64_t first = begin; first < end; first += chunk) {
        const int64_t pixels = std::min(chunk, end - first);
        const MatrixView x{o.x.read(first, pixels, s.channels, scratch), s.channels, 1};
        MatrixView source = x;
        if (work.backward) {
          source = {o.dy.read(first, pixels, s.filters, scratch + x_floats), s.filters, 1};
          gemm({s.channels, s.filters, pixels, x.transposed(), source, dweight, s.filters, true},
               scratch + x_floats + dy_floats);
        }
        if (o.result == nullptr) continue;
        gemm_packed({pixels,
                     width,
                     depth,
                     source,
                     {},
                     o.result + first * width,
                     width,
                     false,
                     o.epilogue.bias},
                    packed);
        shares.gather(begin / grain, first, pixels, o, workspace);
      }
    });
    shares.finish(o, workspace);
  };
  const int64_t gemm_floats = work.backward ? gemm_scratch_floats(s.channels, s.filters, chunk) : 0;
  return {run,
          {float_bytes(shares.floats() + packed_floats(depth, width)),
           float_bytes(x_floats + dy_floats + gemm_floats)}};
}

}  // namespace nntrainer::kernels
