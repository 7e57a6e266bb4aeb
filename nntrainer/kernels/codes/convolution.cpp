#include "kernels/codes/convolution.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "kernels/convolution/depthwise/depthwise.h"

namespace nntrainer::kernels {
namespace {

/// Multiply-adds below which a task is not worth handing to another thread.
constexpr int64_t kWorkPerTask = 1 << 20;

/// Pixels are the rows of a product. Unless a pixel is its own window, the images are padded in the
/// shared scratch, and a block's windows are gathered into a thread's, behind the sums of one
/// panel.
class CodedConvolution {
 public:
  CodedConvolution(const ConvolutionShape& shape, const Tile& tile, const ByteCodes& x,
                   const ByteCodes& y)
      : s_(shape),
        filters_{shape.window.taps() * shape.channels, shape.filters, tile},
        padding_(x.zero),
        y_(y) {
    const auto& [down, across] = s_.window;
    const int64_t joined = across.dilation == 1 ? across.size : 1;
    for (int64_t tap = 0; gathers_ && tap < s_.window.taps(); tap += joined) {
      const int64_t from = tap / across.size * down.dilation * padded_row_ +
                           tap % across.size * across.dilation * s_.channels;
      for (int64_t i = 0; i < joined * s_.channels; i += kPieceBytes)
        pieces_.push_back({from + i, tap * s_.channels + i});
    }
  }

  ScratchSize scratch() const {
    if (!gathers_) return {0, float_bytes(kBlockSums)};
    return {s_.batch * padded_image_ + kPieceBytes, float_bytes(kBlockSums) + block_ * stride_};
  }

  void operator()(const CodedOperands& o, const Workspace& workspace) const {
    if (gathers_) pad(o.x, workspace.shared<uint8_t>());
    workspace.pool.for_ranges(pixels_, task_, [&](int64_t first, int64_t end, int thread) {
      auto* sums = workspace.local<int32_t>(thread);
      auto* windows = reinterpret_cast<uint8_t*>(sums + kBlockSums);
      for (; first < end; first += block_) {
        const int64_t rows = std::min(block_, end - first);
        if (gathers_) gather(workspace.shared<uint8_t>(), first, rows, windows);
        multiply(gathers_ ? windows : o.x + first * stride_, rows, o.weight, sums,
                 o.y + first * s_.filters);
      }
    });
  }

 private:
  static constexpr int64_t kMostRows = 96;
  static constexpr int64_t kBlockSums = kMostRows * kPanelWidth / 2;
  /// A window is copied in pieces of one size, in order, so that each may run over into the next.
  static constexpr int64_t kPieceBytes = 16;

  struct Piece {
    int64_t from, to;
  };

  void multiply(const uint8_t* x, int64_t rows, const std::byte* packed, int32_t* sums,
                uint8_t* y) const {
    const auto* scales = reinterpret_cast<const float*>(packed);
    const auto* panels = reinterpret_cast<const int8_t*>(packed + filters_.side_bytes());
    for (int64_t column = 0; column < s_.filters; column += kPanelWidth) {
      const int64_t width = std::min(kPanelWidth, s_.filters - column);
      const int64_t padded = round_up(width, kColumnGroup);
      filters_.tile.multiply({reinterpret_cast<const int8_t*>(x), stride_, rows,
                              panels + column * depth_, depth_, padded, sums, padded});
      steps_.requantize(sums, padded, rows, width,
                        {scales + column, scales + filters_.padded_count() + column, y_},
                        y + column, s_.filters);
    }
  }

  void pad(const uint8_t* x, uint8_t* to) const {
    const int64_t row_bytes = s_.width * s_.channels;
    std::memset(to, padding_, s_.batch * padded_image_ + kPieceBytes);
    to += s_.window.rows.before * padded_row_ + s_.window.columns.before * s_.channels;
    for (int64_t image = 0; image < s_.batch; ++image, to += padded_image_) {
      for (int64_t row = 0; row < s_.height; ++row, x += row_bytes)
        std::memcpy(to + row * padded_row_, x, row_bytes);
    }
  }

  void gather(const uint8_t* padded, int64_t first, int64_t rows, uint8_t* windows) const {
    const uint8_t* starts[kMostRows];
    const int64_t step = s_.window.columns.stride * s_.channels;
    for (int64_t k = 0, line = first / width_, column = first % width_; k < rows;
         ++line, column = 0) {
      const uint8_t* start = padded + line / height_ * padded_image_ +
                             line % height_ * s_.window.rows.stride * padded_row_;
      for (const int64_t end = std::min(rows, k + width_ - column); k < end; ++k, ++column)
        starts[k] = start + column * step;
    }
    const int64_t stride = stride_;
    for (const Piece piece : pieces_) {
#pragma GCC unroll 4
      for (int64_t k = 0; k < rows; ++k)
        std::memcpy(windows + k * stride + piece.to, starts[k] + piece.from, kPieceBytes);
    }
  }

  static int64_t padded(int64_t extent, const WindowAxis& axis) {
    return axis.before + extent + axis.after;
  }

  ConvolutionShape s_;
  CodedFilters filters_;
  int padding_;
  ByteCodes y_;
  const CodeSteps& steps_ = code_steps();
  int64_t height_ = s_.out_height();
  int64_t width_ = s_.out_width();
  int64_t pixels_ = s_.out_pixels();
  int64_t padded_row_ = padded(s_.width, s_.window.columns) * s_.channels;
  int64_t padded_image_ = padded(s_.height, s_.window.rows) * padded_row_;
  int64_t depth_ = filters_.depth();
  bool gathers_ = s_.window != Window{} || depth_ != filters_.terms;
  std::vector<Piece> pieces_;
  int64_t stride_ = gathers_ ? round_up(depth_ + kPieceBytes, kPieceBytes) : depth_;
  int64_t block_ = s_.filters <= kPanelWidth / 2 ? kMostRows : kMostRows / 2;
  int64_t task_ =
      round_up(ceil_div(kWorkPerTask, depth_* round_up(s_.filters, kColumnGroup)), block_);
};

/// No dot product has use for so few terms. A band of rows at a time is widened to float32, where
/// it stays in the cache.
class CodedDepthwise {
 public:
  CodedDepthwise(const ConvolutionShape& shape, const ByteCodes& x, const ByteCodes& y)
      : s_(shape), x_(x), y_(y) {}

  ScratchSize scratch() const {
    return {0, float_bytes(source_floats_ + target_floats_) + depthwise_scratch(s_)};
  }

  void operator()(const CodedOperands& o, const Workspace& workspace) const {
    const int64_t bands = ceil_div(height_, band_);
    const int64_t grain = ceil_div(kWorkPerTask / 8, target_floats_ * s_.window.taps());
    workspace.pool.for_ranges(s_.batch * bands, grain, [&](int64_t task, int64_t end, int thread) {
      for (; task < end; ++task) {
        const int64_t first = task % bands * band_;
        run_band(o, task / bands, {first, std::min(height_, first + band_)},
                 workspace.local(thread));
      }
    });
  }

 private:
  static constexpr int64_t kBandFloats = 1 << 14;

  void run_band(const CodedOperands& o, int64_t image, Interval rows, float* source) const {
    const auto [band, top] = Band(s_, rows);
    float* target = source + source_floats_;
    steps_.decode(o.x + (image * s_.height + top) * source_row_, band.height * source_row_, 1, x_,
                  source);
    depthwise(band, {source, reinterpret_cast<const float*>(o.weight), target, {.bias = o.bias}},
              target + target_floats_);
    steps_.encode(target, rows.size() * target_row_, 1, y_,
                  o.y + (image * height_ + rows.begin) * target_row_);
  }

  ConvolutionShape s_;
  ByteCodes x_, y_;
  const CodeSteps& steps_ = code_steps();
  int64_t height_ = s_.out_height();
  int64_t source_row_ = s_.width * s_.channels;
  int64_t target_row_ = s_.out_width() * s_.channels;
  // Neighbouring bands widen some rows twice.
  int64_t band_ = ceil_div(
      height_, std::max<int64_t>(
                   1, height_ / std::max(2 * s_.window.rows.size,
                                         kBandFloats / (s_.window.rows.stride * source_row_))));
  int64_t source_floats_ = round_up(Band::most_height(s_, band_) * source_row_, 16);
  int64_t target_floats_ = round_up(band_ * target_row_, 16);
};

}  // namespace

void pack_filters(const CodedFilters& filters, const RealFilters& real, std::byte* packed) {
  std::memset(packed, 0, filters.bytes());
  auto* scales = reinterpret_cast<float*>(packed);
  auto* panels = reinterpret_cast<int8_t*>(packed + filters.side_bytes());
  for (int64_t filter = 0; filter < filters.count; ++filter) {
    const float step = real.steps[filter * real.step_stride];
    const float inverse = step != 0 ? 1 / step : 0;
    int8_t* to =
        panels + filter / kPanelWidth * kPanelWidth * filters.depth() + filter % kPanelWidth * 4;
    int64_t sum = 0;
    for (int64_t term = 0; term < filters.terms; ++term) {
      const float code =
          real.weights[term * real.term_stride + filter * real.filter_stride] * inverse;
      const int whole =
          std::abs(code) < 129 ? static_cast<int>(code + std::copysign(0.5F, code)) : 0;
      to[term / 4 * 4 * kPanelWidth + term % 4] = static_cast<int8_t>(whole);
      sum += whole;
    }
    const double scale = double{real.x_step} * step / real.y_step;
    const double bias = real.biases != nullptr ? double{real.biases[filter]} / real.y_step : 0;
    scales[filter] = static_cast<float>(scale);
    scales[filters.padded_count() + filter] =
        static_cast<float>(bias - scale * static_cast<double>(real.x_zero * sum));
  }
}

CodedKernel coded_convolution(const ConvolutionShape& shape, const Tile& tile, const ByteCodes& x,
                              const ByteCodes& y) {
  const CodedConvolution kernel(shape, tile, x, y);
  return {kernel, kernel.scratch()};
}

CodedKernel coded_depthwise(const ConvolutionShape& shape, const ByteCodes& x, const ByteCodes& y) {
  const CodedDepthwise kernel(shape, x, y);
  return {kernel, kernel.scratch()};
}

}  // namespace nntrainer::kernels
