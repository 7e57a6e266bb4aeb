#pragma once

#include <memory>
#include <optional>

#include "graph/op.h"
#include "kernels/convolution/common/streamed.h"

namespace nntrainer {

/// A convolution together with parts of the batch normalisations around it; see
/// kernels/convolution/common/streamed.h. It is made for a schedule, so its shapes are fixed and it
/// has no derivative.
///
/// Inputs: x; then dy backward; then the weight if there is a result; then optionally a bias. An
/// operand with a clamp here stands for the inputs of the op that would have made it: x for the
/// first four of `Normalize`, and dy for those of `NormalizeGradient`.
/// Outputs: the weight's gradient backward; y or dx; the two statistics.
struct StreamedConvolution {
  kernels::ConvolutionShape shape;
  kernels::StreamedWork work;
  bool has_result = true;
  std::optional<kernels::Clamp> x_clamp{};
  std::optional<kernels::Clamp> dy_clamp{};
};

bool can_stream(const kernels::ConvolutionShape& shape);
std::shared_ptr<const Op> streamed_convolution_op(const StreamedConvolution& settings);

}  // namespace nntrainer
