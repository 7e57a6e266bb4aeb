#include "kernels/matrix/quantized.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matrix/quantized.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {

void widen_bytes(const int8_t* codes, int64_t count, float* to) {
  const hn::Rebind<int8_t, Floats> bytes;
  const hn::Rebind<int32_t, Floats> integers;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes)
    store(hn::ConvertTo(kFloats, hn::PromoteTo(integers, hn::LoadU(bytes, codes + i))), to + i);
  for (; i < count; ++i) to[i] = codes[i];
}

void widen_halves(const uint8_t* codes, int64_t first, int64_t count, float* to) {
  static constexpr float kNumbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1};
  const float* end = to + count;
  codes += first / 2;
  if (first % 2 == 1 && to < end) *to++ = kNumbers[*codes++ >> 4];
  for (; end - to >= 2; to += 2, ++codes) {
    to[0] = kNumbers[*codes & 15];
    to[1] = kNumbers[*codes >> 4];
  }
  if (to < end) *to = kNumbers[*codes & 15];
}

void dequantize_row(const QuantizedMatrix& matrix, int64_t row, int64_t first, int64_t count,
                    float* to) {
  const Quantization& format = matrix.format;
  const int64_t element = row * format.columns + first;
  if (format.bits == 8) {
    widen_bytes(reinterpret_cast<const int8_t*>(matrix.codes) + element, count, to);
  } else {
    widen_halves(matrix.codes, element, count, to);
  }
  const int64_t width = format.block_columns;
  const float* scales = matrix.scales + row / format.block_rows * ceil_div(format.columns, width);
  if (width == 1) {
    return for_vectors(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
      store(load(to + i, lanes) * load(scales + first + i, lanes), to + i, lanes);
    });
  }
  for (int64_t block = first / width; block * width < first + count; ++block) {
    const int64_t begin = std::max(first, block * width) - first;
    const int64_t end = std::min(count, (block + 1) * width - first);
    const Vec scale = splat(scales[block]);
    for_vectors(end - begin, [&](int64_t i, int64_t lanes) HWY_ATTR {
      store(load(to + begin + i, lanes) * scale, to + begin + i, lanes);
    });
  }
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(dequantize_row);

void dequantize(const QuantizedMatrix& matrix, int64_t row, int64_t first, int64_t count,
                float* to) {
  HWY_DYNAMIC_DISPATCH(dequantize_row)(matrix, row, first, count, to);
}

void quantize(const Quantization& format, const float* matrix, uint8_t* codes, float* scales) {
  const Shape blocks = format.scale_shape();
  const auto for_elements = [&](const auto& visit) {
    for (int64_t row = 0; row < format.rows; ++row) {
      float* row_scales = scales + row / format.block_rows * blocks[1];
      for (int64_t column = 0; column < format.columns; ++column)
        visit(row * format.columns + column, row_scales[column / format.block_columns]);
    }
  };
  const float largest = format.bits == 8 ? 127 : 7;
  std::fill_n(scales, blocks.count(), 0.0F);
  for_elements([&](int64_t i, float& scale) {
    scale = std::isfinite(matrix[i]) ? std::max(scale, std::abs(matrix[i]) / largest) : NAN;
  });
  std::fill_n(codes, format.code_bytes(), 0);
  for_elements([&](int64_t i, float scale) {
    const long code = scale > 0 ? std::lrint(std::clamp(matrix[i] / scale, -largest, largest)) : 0;
    if (format.bits == 8) {
      codes[i] = static_cast<uint8_t>(code);
    } else {
      codes[i / 2] |= static_cast<uint8_t>((code & 15) << (i % 2 * 4));
    }
  });
}

}  // namespace nntrainer::kernels
#endif
