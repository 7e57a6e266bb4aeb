#pragma once

#include <optional>

#include "graph/rewrite.h"
#include "kernels/matrix/quantized.h"

namespace nntrainer {

/// The float32 matrix that `codes` (a vector of u8) and `scales` stand for. It has no gradient.
Value dequantize(Value codes, Value scales, const kernels::Quantization& format);

/// The format, if `y` is the result of `dequantize`.
std::optional<kernels::Quantization> quantization_of(Value y);

/// A rule: a product with such a matrix, or a lookup of its rows, reads the codes themselves, so
/// the float32 matrix never exists. That holds for the product's gradient too.
Values fuse_dequantize(const Node& node, const HasOneReader& has_one_reader);

}  // namespace nntrainer
