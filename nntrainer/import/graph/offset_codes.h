#pragma once

#include "ops/quantized.h"

namespace nntrainer {

/// As `dequantize`, with a zero point taken from each code first. `zeros` is a constant that is
/// shaped like the scales, or absent. Products with it are float32 unless `precision` asks for
/// less.
Value dequantize_with_zeros(Value codes, Value scales, Value zeros,
                            const kernels::Quantization& format);

/// The format, if `y` is the result of either. Its node reads the codes, the scales and any zeros.
std::optional<kernels::Quantization> code_format(Value y);

}  // namespace nntrainer
