// Vector types and loop tails shared by the Highway kernels. Included once per target.
#if defined(NNTRAINER_KERNELS_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNTRAINER_KERNELS_SIMD_INL_H
#undef NNTRAINER_KERNELS_SIMD_INL_H
#else
#define NNTRAINER_KERNELS_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The build leaves out SVE, so vectors have a fixed size and can be array elements.
using Floats = hn::ScalableTag<float>;
using Vec = hn::Vec<Floats>;
constexpr Floats kFloats;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(kFloats));
constexpr int kRegisters = HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3) ? 32 : 16;

HWY_INLINE Vec splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vec load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void store(Vec v, float* to) { hn::StoreU(v, kFloats, to); }
HWY_INLINE float sum_lanes(Vec v) { return hn::GetLane(hn::SumOfLanes(kFloats, v)); }

// Where masked moves are missing or slow, part of a vector moves as a half, a quarter and so on.
// Going through a buffer instead would stall each load on the narrower stores before it.

template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_pieces(Tag tag, [[maybe_unused]] const float* from,
                                    [[maybe_unused]] int64_t count) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (constexpr int64_t kHalf = hn::MaxLanes(Tag()) / 2; kHalf > 0) {
    const hn::Half<Tag> half;
    const auto rest = load_pieces(half, from + (count & kHalf), count);
    if ((count & kHalf) != 0) return hn::Combine(tag, rest, hn::LoadU(half, from));
    return hn::Combine(tag, hn::Zero(half), rest);
  }
#endif
  return hn::Zero(tag);
}

template <typename Tag>
HWY_INLINE void store_pieces([[maybe_unused]] hn::Vec<Tag> v, [[maybe_unused]] float* to,
                             [[maybe_unused]] int64_t count) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (constexpr int64_t kHalf = hn::MaxLanes(Tag()) / 2; kHalf > 0) {
    const hn::Half<Tag> half;
    auto rest = hn::LowerHalf(half, v);
    if ((count & kHalf) != 0) {
      hn::StoreU(rest, half, to);
      rest = hn::UpperHalf(half, v);
    }
    store_pieces<hn::Half<Tag>>(rest, to + (count & kHalf), count);
  }
#endif
}

/// The first `count` floats, then zeros. Memory past them is not touched.
HWY_INLINE Vec load(const float* from, int64_t count) {
  if (count >= kLanes) return load(from);
#if HWY_MEM_OPS_MIGHT_FAULT
  return load_pieces(kFloats, from, count > 0 ? count : 0);
#else
  return hn::MaskedLoad(hn::FirstN(kFloats, count > 0 ? count : 0), kFloats, from);
#endif
}

HWY_INLINE void store(Vec v, float* to, int64_t count) {
  if (count >= kLanes) return store(v, to);
#if HWY_MEM_OPS_MIGHT_FAULT
  store_pieces<Floats>(v, to, count > 0 ? count : 0);
#else
  hn::BlendedStore(v, hn::FirstN(kFloats, count > 0 ? count : 0), kFloats, to);
#endif
}

/// Calls `body(offset, lanes)` for each vector of `count` floats; `lanes` is short only at the end.
template <typename Body>
HWY_INLINE void for_vectors(int64_t count, const Body& body) {
  int64_t offset = 0;
  for (; offset + kLanes <= count; offset += kLanes) body(offset, int64_t{kLanes});
  if (offset < count) body(offset, count - offset);
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
