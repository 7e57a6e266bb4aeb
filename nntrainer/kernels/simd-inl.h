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

/// The first `count` floats, then zeros. Memory past them is not touched.
HWY_INLINE Vec load(const float* from, int64_t count) {
  if (count >= kLanes) return load(from);
#if HWY_MEM_OPS_MIGHT_FAULT
  HWY_ALIGN float lanes[kLanes] = {};
  for (int lane = 0; lane < kLanes; ++lane) {
    if (lane < count) lanes[lane] = from[lane];
  }
  return hn::Load(kFloats, lanes);
#else
  return hn::MaskedLoad(hn::FirstN(kFloats, count > 0 ? count : 0), kFloats, from);
#endif
}

HWY_INLINE void store(Vec v, float* to, int64_t count) {
  if (count >= kLanes) return store(v, to);
#if HWY_MEM_OPS_MIGHT_FAULT
  HWY_ALIGN float lanes[kLanes];
  hn::Store(v, kFloats, lanes);
  for (int lane = 0; lane < kLanes; ++lane) {
    if (lane < count) to[lane] = lanes[lane];
  }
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
