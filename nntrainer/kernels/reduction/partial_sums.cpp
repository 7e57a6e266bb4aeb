#include "kernels/reduction/partial_sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduction/partial_sums.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {

void add_parts(const PartialSums& sums, const float* others, float* result, int64_t count) {
  for_vectors(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    Vec sum = load(result + i, lanes);
    for (int64_t k = 0; k + 1 < sums.parts; ++k) sum += load(others + k * sums.floats + i, lanes);
    store(sum, result + i, lanes);
  });
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(add_parts);

void PartialSums::add_up(float* result, const Workspace& workspace) const {
  constexpr int64_t kFloatsPerTask = 4096;
  if (parts == 1) return;
  workspace.pool.for_ranges(floats, kFloatsPerTask, [&](int64_t begin, int64_t end, int) {
    HWY_DYNAMIC_DISPATCH(add_parts)(*this, workspace.shared() + begin, result + begin, end - begin);
  });
}

}  // namespace nntrainer::kernels
#endif
