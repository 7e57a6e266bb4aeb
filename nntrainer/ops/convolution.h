#pragma once

#include <array>
#include <optional>

#include "graph/graph.h"
#include "ops/window.h"

namespace nntrainer {

// Images are N:H:W:C. A weight is [kernel rows, kernel columns, C / groups, filters], and its
// first two extents are the window's sizes. A bias is [filters] and may be absent.

/// Cross-correlation with zero padding.
Value convolution(Value x, Value weight, Value bias, const Window& window, int64_t groups = 1);

/// The adjoint of `convolution` with the same weight, window and groups. So the weight is
/// [kernel rows, kernel columns, output channels / groups, C], and padding crops the result.
/// `extra` rows and columns, fewer than the stride, are added at the far sides.
Value transposed_convolution(Value x, Value weight, Value bias, const Window& window,
                             int64_t groups = 1, std::array<int64_t, 2> extra = {});

/// The arguments of a call of `convolution`, for exporters and rules.
struct ConvolutionCall {
  Value x, weight, bias;
  Window window;
  int64_t groups;
};

/// The call that gave `y`, if it is a convolution with nothing fused behind it.
std::optional<ConvolutionCall> convolution_call(Value y);
/// The same for `transposed_convolution`, whose `extra` follows from the shape of `y`.
std::optional<ConvolutionCall> transposed_convolution_call(Value y);

}  // namespace nntrainer
