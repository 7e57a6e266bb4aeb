#include "kernels/matrix/blocks.h"

#include <cstring>

#include "base/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matrix/blocks.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {

using enum BlockType;

constexpr int kRun = 32;
constexpr int kHalfRun = kRun / 2;

/// Part of a block: element i is `codes[i]` times the scale of its half, plus `offset`.
struct Run {
  int8_t codes[kRun];
  float scales[2];
  float offset;
};

HWY_INLINE float half_at(const uint8_t* bytes) {
  const hn::CappedTag<float, 1> one;
  hwy::float16_t half;
  std::memcpy(&half, bytes, sizeof half);
  return hn::GetLane(
      hn::PromoteTo(one, hn::LoadU(hn::Rebind<hwy::float16_t, decltype(one)>(), &half)));
}

/// Q4_0 to Q5_1: a scale, perhaps an offset, perhaps the fifth bits, and then two codes to a byte.
HWY_INLINE void unpack_small(BlockType type, const uint8_t* block, Run& run) {
  const bool has_offset = type == kQ4_1 || type == kQ5_1;
  const bool has_five_bits = type == kQ5_0 || type == kQ5_1;
  const uint8_t* fifth_bits = block + (has_offset ? 4 : 2);
  const uint8_t* low_bits = fifth_bits + (has_five_bits ? 4 : 0);
  const int zero = has_offset ? 0 : has_five_bits ? 16 : 8;
  run.scales[0] = run.scales[1] = half_at(block);
  run.offset = has_offset ? half_at(block + 2) : 0;
  for (int i = 0; i < kHalfRun; ++i) {
    run.codes[i] = static_cast<int8_t>((low_bits[i] & 15) - zero);
    run.codes[i + kHalfRun] = static_cast<int8_t>((low_bits[i] >> 4) - zero);
  }
  if (!has_five_bits) return;
  uint8_t spread[kRun];
  for (int byte = 0; byte < 4; ++byte) {
    // Bit i alone in byte i, then carried to the top of that byte and moved down to its 16.
    const uint64_t alone = fifth_bits[byte] * 0x0101010101010101ULL & 0x8040201008040201ULL;
    const uint64_t sixteens = (alone + 0x7f7f7f7f7f7f7f7fULL) >> 3 & 0x1010101010101010ULL;
    std::memcpy(spread + 8 * byte, &sixteens, sizeof sixteens);
  }
  for (int i = 0; i < kRun; ++i) run.codes[i] = static_cast<int8_t>(run.codes[i] + spread[i]);
}

/// Q4_K and Q5_K: two scales, 6-bit factors of them for each run, perhaps the fifth bits, the
/// codes.
HWY_INLINE void unpack_with_minimum(bool has_five_bits, const uint8_t* block, int index, Run& run) {
  const uint8_t* factors = block + 4 + index;
  const int scale = index < 4 ? factors[0] & 63 : (factors[4] & 15) | (factors[-4] >> 6) << 4;
  const int minimum = index < 4 ? factors[4] & 63 : factors[4] >> 4 | (factors[0] >> 6) << 4;
  run.scales[0] = run.scales[1] = half_at(block) * static_cast<float>(scale);
  run.offset = -half_at(block + 2) * static_cast<float>(minimum);
  const uint8_t* fifth_bits = block + 16;
  const uint8_t* low_bits = fifth_bits + (has_five_bits ? kRun : 0) + index / 2 * kRun;
  for (int i = 0; i < kRun; ++i)
    run.codes[i] = static_cast<int8_t>(low_bits[i] >> (index % 2 * 4) & 15);
  if (!has_five_bits) return;
  for (int i = 0; i < kRun; ++i)
    run.codes[i] = static_cast<int8_t>(run.codes[i] | (fifth_bits[i] >> index & 1) << 4);
}

/// Q6_K: the low four bits, the high two, a signed factor for each 16 elements, and the scale.
HWY_INLINE void unpack_six_bits(const uint8_t* block, int index, Run& run) {
  const int place = index % 4;
  const uint8_t* low_bits = block + index / 4 * 2 * kRun + place % 2 * kRun;
  const uint8_t* high_bits = block + 128 + index / 4 * kRun;
  for (int i = 0; i < kRun; ++i)
    run.codes[i] = static_cast<int8_t>(
        ((low_bits[i] >> (place / 2 * 4) & 15) | (high_bits[i] >> (2 * place) & 3) << 4) - 32);
  for (int half = 0; half < 2; ++half)
    run.scales[half] = half_at(block + 208) *
                       static_cast<float>(static_cast<int8_t>(block[192 + 2 * index + half]));
  run.offset = 0;
}

HWY_INLINE void unpack(const BlockFormat& format, const uint8_t* row, int64_t index, Run& run) {
  const bool is_large = format.elements > kRun;
  const uint8_t* block = row + (is_large ? index / 8 : index) * format.bytes;
  if (format.type == kQ6_K) return unpack_six_bits(block, static_cast<int>(index % 8), run);
  if (is_large)
    return unpack_with_minimum(format.type == kQ5_K, block, static_cast<int>(index % 8), run);
  if (format.type != kQ8_0) return unpack_small(format.type, block, run);
  run.scales[0] = run.scales[1] = half_at(block);
  run.offset = 0;
  std::memcpy(run.codes, block + 2, kRun);
}

template <typename Half>
HWY_INLINE void widen(const uint8_t* row, int64_t count, DType dtype, float* to) {
  const auto* from = reinterpret_cast<const Half*>(row);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes)
    store(hn::PromoteTo(kFloats, hn::LoadU(hn::Rebind<Half, Floats>(), from + i)), to + i);
  if (i < count) decode_numbers(NumberFormat::of(dtype), from + i, count - i, to + i);
}

void decode_row(const BlockFormat& format, const uint8_t* row, int64_t first, int64_t count,
                float* to) {
  if (format.type == kF32) return static_cast<void>(std::memcpy(to, row + 4 * first, 4 * count));
  if (format.type == kF16) return widen<hwy::float16_t>(row + 2 * first, count, DType::kF16, to);
  if (format.type == kBF16) return widen<hwy::bfloat16_t>(row + 2 * first, count, DType::kBF16, to);
  for (int64_t done = 0; done < count; done += kRun) {
    Run run;
    unpack(format, row, (first + done) / kRun, run);
    for (int i = 0; i < kRun; i += kLanes) {
      const auto codes = hn::PromoteTo(hn::Rebind<int32_t, Floats>(),
                                       hn::LoadU(hn::Rebind<int8_t, Floats>(), run.codes + i));
      store(hn::ConvertTo(kFloats, codes) * splat(run.scales[i / kHalfRun]) + splat(run.offset),
            to + done + i);
    }
  }
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(decode_row);

const BlockFormat* block_format(BlockType type) {
  using enum BlockType;
  static constexpr BlockFormat kFormats[] = {{kF32, 1, 4},      {kF16, 1, 2},     {kBF16, 1, 2},
                                             {kQ4_0, 32, 18},   {kQ4_1, 32, 20},  {kQ5_0, 32, 22},
                                             {kQ5_1, 32, 24},   {kQ8_0, 32, 34},  {kQ4_K, 256, 144},
                                             {kQ5_K, 256, 176}, {kQ6_K, 256, 210}};
  for (const BlockFormat& format : kFormats) {
    if (format.type == type) return &format;
  }
  return nullptr;
}

void decode_blocks(const BlockFormat& format, const std::byte* row, int64_t first, int64_t count,
                   float* to) {
  HWY_DYNAMIC_DISPATCH(decode_row)(format, reinterpret_cast<const uint8_t*>(row), first, count, to);
}

}  // namespace nntrainer::kernels
#endif
