#include "kernels/bf16/steps.h"

#include <algorithm>

#include "base/shape.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/bf16/steps.cpp"
#include <hwy/foreach_target.h>

#include "kernels/convolution/common/epilogue-inl.h"
#include "kernels/simd/math-inl.h"
#include "kernels/simd/simd-inl.h"
#include "kernels/simd/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kHalfGroup = kTermGroup / 2;

/// In the upper half. NaN stays NaN.
HWY_INLINE WordVec rounded(Vec x) {
  const WordVec bits = bits_of(x);
  const WordVec nearest = bits + word(0x7fff) + hn::And(hn::ShiftRight<16>(bits), word(1));
  return hn::IfThenElse(hn::RebindMask(kWords, hn::IsNaN(x)), word(0x7fc00000), nearest);
}

template <bool kByInstruction>
HWY_INLINE void store_pair(Vec low, Vec high, uint32_t* to) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (kByInstruction) {
    __m512i halves;
    asm("vcvtne2ps2bf16 %2, %1, %0" : "=v"(halves) : "v"(high.raw), "v"(low.raw));
    const WordVec index = hn::Iota(kWords, 0);
    const WordVec order = index + hn::ShiftLeft<16>(index + word(kLanes));
    return _mm512_storeu_si512(to, _mm512_permutexvar_epi16(order.raw, halves));
  }
#endif
  hn::StoreU(hn::Or(hn::ShiftRight<16>(rounded(low)), hn::And(rounded(high), word(0xffff0000))),
             kWords, to);
}

template <bool kByInstruction>
HWY_FLATTEN void pair_along(const Lines& lines, uint32_t* to, int64_t to_stride) {
  const auto [data, count, length, stride] = lines;
  const int64_t whole = length / kTermGroup * kTermGroup;
  for (int64_t line = 0; line < count; ++line, to += to_stride) {
    const float* from = data + line * stride;
    for (int64_t first = 0; first < whole; first += kTermGroup) {
#pragma GCC unroll 2
      for (int64_t i = 0; i < kHalfGroup; i += kLanes)
        store_pair<kByInstruction>(load(from + first + i), load(from + first + kHalfGroup + i),
                                   to + first / 2 + i);
    }
    for (int64_t i = whole; whole < length && i < whole + kHalfGroup; i += kLanes) {
      const auto part = [&, end = length](int64_t at)
                            HWY_ATTR { return at < end ? load(from + at, end - at) : splat(0); };
      store_pair<kByInstruction>(part(i), part(i + kHalfGroup), to + i - whole / 2);
    }
  }
}

template <bool kByInstruction>
HWY_FLATTEN void pair_across(const Lines& lines, uint32_t* to, int64_t to_stride) {
  const auto [data, count, length, stride] = lines;
  const int64_t padded = round_up(length, kColumnGroup);
  for (int64_t row = 0; row < round_up(count, kTermGroup) / 2; ++row, to += to_stride) {
    const int64_t line = row / kHalfGroup * kTermGroup + row % kHalfGroup;
    const int64_t low = line * stride;
    const int64_t high = low + kHalfGroup * stride;
    int64_t i = 0;
    for (; line + kHalfGroup < count && i + kLanes <= length; i += kLanes)
      store_pair<kByInstruction>(load(data + low + i), load(data + high + i), to + i);
    for (; i < padded; i += kLanes) {
      store_pair<kByInstruction>(
          line < count && i < length ? load(data + low + i, length - i) : splat(0),
          line + kHalfGroup < count && i < length ? load(data + high + i, length - i) : splat(0),
          to + i);
    }
  }
}

HWY_FLATTEN void transpose(const uint32_t* from, int64_t rows, int64_t columns, int64_t from_stride,
                           uint32_t* to, int64_t to_stride) {
  for (int64_t row = 0; row < rows; row += 4) {
#pragma GCC unroll 4
    for (int64_t column = 0; column < columns; column += 4) {
      transpose_4x4(reinterpret_cast<const float*>(from) + row * from_stride + column, from_stride,
                    reinterpret_cast<float*>(to) + column * to_stride + row, to_stride);
    }
  }
}

HWY_FLATTEN void finish(const Lines& sums, const Epilogue& epilogue, float* to, int64_t stride) {
  for (int64_t row = 0; row < sums.count; ++row) {
    for_vectors(sums.length, [&](int64_t column, int64_t lanes) HWY_ATTR {
      ChannelEpilogue(epilogue, column, lanes)
          .finish(load(sums.data + row * sums.stride + column, lanes), to, row * stride + column);
    });
  }
}

HWY_FLATTEN void add(const float* from, int64_t count, float* to) {
  for_vectors(count, [=](int64_t i, int64_t lanes) HWY_ATTR {
    store(load(to + i, lanes) + load(from + i, lanes), to + i, lanes);
  });
}

template <bool kByInstruction>
constexpr Bf16Steps kSteps{pair_along<kByInstruction>, pair_across<kByInstruction>, transpose,
                           finish, add};

}  // namespace

const Bf16Steps* target_bf16_steps(bool has_instruction) {
  if (!has_instruction) return &kSteps<false>;
  constexpr bool kCanUseIt = HWY_TARGET == HWY_AVX3;
  return &kSteps<kCanUseIt>;
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(target_bf16_steps);

const Bf16Steps& bf16_steps(const Tile& tile) {
  return *HWY_DYNAMIC_DISPATCH(target_bf16_steps)(tile.name == "avx512-bf16" || tile.name == "amx");
}

}  // namespace nntrainer::kernels
#endif
