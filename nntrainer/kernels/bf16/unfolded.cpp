#include "kernels/bf16/unfolded.h"

#include <algorithm>

#include "base/shape.h"
#include "kernels/bf16/product.h"

namespace nntrainer::kernels {
namespace {

constexpr int64_t kPixelsPerTask = 16;

/// The weight is a matrix of `depth_` by filters. The shared scratch holds a block of windows, and
/// then their sums.
class Unfolded {
 public:
  explicit Unfolded(const ConvolutionShape& shape) : s_(shape) {}

  ScratchSize scratch() const {
    const int64_t longest = std::max({block_, depth_, s_.filters});
    return {float_bytes(block_ * (depth_ + s_.filters)),
            float_bytes(gemm_scratch_floats(longest, longest, longest, &kBf16Products))};
  }

  void forward(const ConvolutionOperands& o, const Workspace& workspace) const {
    float* sums = workspace.shared() + block_ * depth_;
    for_blocks([&](int64_t first, int64_t pixels) {
      multiply({pixels,
                s_.filters,
                depth_,
                windows(o.first, first, pixels, workspace),
                {o.second, s_.filters, 1},
                sums,
                s_.filters},
               workspace);
      finish({sums, pixels, s_.filters, s_.filters}, o, first, workspace);
    });
  }

  void weight_gradient(const ConvolutionOperands& o, const Workspace& workspace) const {
    for_blocks([&](int64_t first, int64_t pixels) {
      multiply({depth_,
                s_.filters,
                pixels,
                windows(o.first, first, pixels, workspace).transposed(),
                {o.second + first * s_.filters, s_.filters, 1},
                o.result,
                s_.filters,
                first > 0},
               workspace);
    });
  }

  /// Windows overlap, so they are added up in the result, which starts as the addend.
  void input_gradient(const ConvolutionOperands& o, const Workspace& workspace) const {
    const int64_t floats = s_.pixels() * s_.channels;
    if (o.epilogue.addend == nullptr) std::fill_n(o.result, floats, 0.0F);
    if (o.epilogue.addend != nullptr && o.epilogue.addend != o.result)
      std::copy_n(o.epilogue.addend, floats, o.result);
    float* shares = workspace.shared();
    for_blocks([&](int64_t first, int64_t pixels) {
      multiply({pixels,
                depth_,
                s_.filters,
                {o.first + first * s_.filters, s_.filters, 1},
                {o.second, 1, s_.filters},
                shares,
                depth_},
               workspace);
      // Threads take whole images, so that each sum keeps its order.
      const int64_t image_pixels = s_.out_pixels() / s_.batch;
      const int64_t first_image = first / image_pixels;
      workspace.pool.for_each(
          ceil_div(first + pixels, image_pixels) - first_image, [&](int64_t k, int /*thread*/) {
            const int64_t start = (first_image + k) * image_pixels;
            for_taps({std::max(first, start), std::min(first + pixels, start + image_pixels)},
                     [&](int64_t at, int64_t source) {
                       if (source >= 0)
                         bf16_steps().add(shares + at - first * depth_, s_.channels,
                                          o.result + source);
                     });
          });
    });
  }

 private:
  static void multiply(const Gemm& product, const Workspace& workspace) {
    gemm(product.in(&kBf16Products), workspace);
  }

  void for_blocks(const auto& body) const {
    for (int64_t first = 0; first < s_.out_pixels(); first += block_)
      body(first, std::min(block_, s_.out_pixels() - first));
  }

  /// Calls `visit` with each tap's offset in the matrix of all windows, and in x or else -1.
  void for_taps(Interval pixels, const auto& visit) const {
    const int64_t width = s_.out_width();
    const int64_t height = s_.out_height();
    int64_t at = pixels.begin * depth_;
    for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
      const int64_t line = pixel / width;
      const int64_t image = line / height;
      for (int64_t i = 0; i < s_.window.rows.size; ++i) {
        const int64_t row = s_.window.rows.source(line - image * height, i);
        for (int64_t j = 0; j < s_.window.columns.size; ++j, at += s_.channels) {
          const int64_t column = s_.window.columns.source(pixel - line * width, j);
          const bool is_inside =
              Interval{0, s_.height}.contains(row) && Interval{0, s_.width}.contains(column);
          visit(at, is_inside ? ((image * s_.height + row) * s_.width + column) * s_.channels : -1);
        }
      }
    }
  }

  MatrixView windows(const float* x, int64_t first, int64_t pixels,
                     const Workspace& workspace) const {
    if (s_.window == Window{}) return {x + first * depth_, depth_, 1};
    workspace.pool.for_ranges(
        pixels, kPixelsPerTask, [&](int64_t begin, int64_t end, int /*thread*/) {
          for_taps({first + begin, first + end}, [&](int64_t at, int64_t source) {
            float* to = workspace.shared() + (at - first * depth_);
            source >= 0 ? std::copy_n(x + source, s_.channels, to)
                        : std::fill_n(to, s_.channels, 0.0F);
          });
        });
    return {workspace.shared(), depth_, 1};
  }

  static void finish(const Lines& sums, const ConvolutionOperands& o, int64_t first,
                     const Workspace& workspace) {
    workspace.pool.for_ranges(
        sums.count, kPixelsPerTask, [&](int64_t begin, int64_t end, int /*thread*/) {
          const int64_t offset = (first + begin) * sums.length;
          bf16_steps().finish(
              {sums.data + begin * sums.stride, end - begin, sums.length, sums.stride},
              o.epilogue.from(offset, 0), o.result + offset, sums.length);
        });
  }

  ConvolutionShape s_;
  int64_t depth_ = s_.window.taps() * s_.channels;
  // Each block packs the weight again.
  int64_t block_ = std::min<int64_t>(s_.out_pixels(), depth_ <= 1024 ? 512 : 256);
};

}  // namespace

bool suits_unfolding(ConvolutionPass pass, const ConvolutionShape& shape) {
  constexpr int64_t kMostTerms = 1 << 13;
  return shape.groups == 1 && std::min(shape.channels, shape.filters) >= kFewestNarrowed &&
         shape.out_pixels() > 0 && shape.window.taps() * shape.channels <= kMostTerms &&
         convolution_method(pass, shape, false) == ConvolutionMethod::kDirect;
}

ConvolutionKernel unfolded_convolution(ConvolutionPass pass, const ConvolutionShape& shape) {
  const Unfolded kernel(shape);
  const auto run = pass == ConvolutionPass::kForward         ? &Unfolded::forward
                   : pass == ConvolutionPass::kInputGradient ? &Unfolded::input_gradient
                                                             : &Unfolded::weight_gradient;
  return {std::bind_front(run, kernel), kernel.scratch()};
}

}  // namespace nntrainer::kernels
