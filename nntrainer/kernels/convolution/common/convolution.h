#pragma once

#include <cstdint>
#include <functional>
#include <limits>

#include "kernels/operands/window.h"
#include "kernels/operands/workspace.h"

namespace nntrainer::kernels {

/// x is N:H:W:channels, y is N:H':W':filters, and the weight is
/// [kernel rows, kernel columns, channels / groups, filters].
struct ConvolutionShape : WindowedImages {
  int64_t filters;
  int64_t groups;

  int64_t group_channels() const { return channels / groups; }
  int64_t group_filters() const { return filters / groups; }
  int64_t weights() const { return window.taps() * group_channels() * filters; }
};

/// With fewer channels or filters, products in fewer bits are no faster.
inline constexpr int64_t kFewestNarrowed = 32;

/// Each pass computes one of x, the weight and y, or its gradient, from the other two.
enum class ConvolutionPass {
  kForward,         // (x, weight) to y
  kInputGradient,   // (dy, weight) to dx
  kWeightGradient,  // (x, dy) to dweight
};

/// result = clamp(sum * scale + bias + addend, low, high), where NaN stays NaN.
struct Epilogue {
  const float* bias = nullptr;    // by channel
  const float* addend = nullptr;  // shaped as the result, and may be the result's memory
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  const float* scale = nullptr;  // by channel

  bool operator==(const Epilogue& other) const = default;
  bool clamps() const { return low > Epilogue().low || high < Epilogue().high; }
  /// For the part of the result that starts `offset` floats in, at `channel`.
  Epilogue from(int64_t offset, int64_t channel) const {
    const auto moved = [](const float* data, int64_t by) {
      return data != nullptr ? data + by : data;
    };
    return {moved(bias, channel), moved(addend, offset), low, high, moved(scale, channel)};
  }
};

struct ConvolutionOperands {
  const float* first;
  const float* second;
  float* result;
  Epilogue epilogue{};     // not for the weight gradient
  bool is_packed = false;  // `second` is what the kernel's `pack` gave
};

struct ConvolutionKernel {
  std::function<void(const ConvolutionOperands&, const Workspace&)> run;
  ScratchSize scratch{};
  /// Unless `packed_floats` is 0, `pack` lays a weight out ahead for many runs, with the same
  /// scratch. The layout depends on the method and the weight's shape alone, and changes no bits.
  int64_t packed_floats = 0;
  std::function<void(const float* weight, float* packed, const Workspace&)> pack{};
};

enum class ConvolutionMethod { kDirect, kWinograd, kInterleaved };

/// For all but depthwise convolutions. It goes by shape and instruction set alone; `frugal` trades
/// speed for less scratch.
ConvolutionMethod convolution_method(ConvolutionPass pass, const ConvolutionShape& shape,
                                     bool frugal);
ConvolutionKernel convolution_kernel(ConvolutionPass pass, const ConvolutionShape& shape,
                                     bool frugal);

}  // namespace nntrainer::kernels
