// Finishes and stores the sums of a convolution. Included once per target.
#if defined(NNTRAINER_KERNELS_EPILOGUE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNTRAINER_KERNELS_EPILOGUE_INL_H
#undef NNTRAINER_KERNELS_EPILOGUE_INL_H
#else
#define NNTRAINER_KERNELS_EPILOGUE_INL_H
#endif

#include "kernels/convolution/common/convolution.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {

/// An Epilogue for one vector of channels, of which `lanes` exist.
class ChannelEpilogue {
 public:
  HWY_INLINE ChannelEpilogue(const Epilogue& epilogue, int64_t channel, int64_t lanes)
      : scale_(epilogue.scale != nullptr ? load(epilogue.scale + channel, lanes) : splat(1)),
        bias_(epilogue.bias != nullptr ? load(epilogue.bias + channel, lanes) : splat(0)),
        low_(splat(epilogue.low)),
        high_(splat(epilogue.high)),
        addend_(epilogue.addend),
        lanes_(lanes),
        clamps_(epilogue.clamps()) {}

  /// `offset` includes the channel.
  HWY_INLINE void finish(Vec sum, float* result, int64_t offset) const {
    sum = hn::MulAdd(sum, scale_, bias_);
    if (addend_ != nullptr) sum += load(addend_ + offset, lanes_);
    if (clamps_) sum = at_most(at_least(sum, low_), high_);
    store(sum, result + offset, lanes_);
  }

 private:
  Vec scale_, bias_, low_, high_;
  const float* addend_;
  int64_t lanes_;
  bool clamps_;
};

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
