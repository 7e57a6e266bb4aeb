#pragma once

#include <cstdint>

namespace nntrainer::kernels {

// The vector code of layers whose activations are 8-bit codes.

/// A byte holds a code plus `zero`, modulo 256. Codes run from `low` to `high`.
struct ByteCodes {
  float low, high;
  int zero;
};

/// What turns a panel's sums into codes: the nearest to sum * scale + bias, by column. Both have
/// room for whole `kColumnGroup`s.
struct Requantization {
  const float* scales;
  const float* biases;
  ByteCodes codes;
};

struct CodeSteps {
  /// The nearest codes to x / step. False if one is NaN.
  bool (*encode)(const float* x, int64_t count, float step, const ByteCodes& codes, uint8_t* to);
  void (*decode)(const uint8_t* from, int64_t count, float step, const ByteCodes& codes, float* y);
  /// For `rows` of `width` columns. The sums are `sum_stride` apart, and the bytes `stride`.
  void (*requantize)(const int32_t* sums, int64_t sum_stride, int64_t rows, int64_t width,
                     const Requantization& how, uint8_t* to, int64_t stride);
};

/// For this processor.
const CodeSteps& code_steps();

}  // namespace nntrainer::kernels
