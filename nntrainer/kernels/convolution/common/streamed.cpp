#include "kernels/convolution/common/streamed.h"

#include <algorithm>

namespace nntrainer::kernels {

void PixelSource::copy(int64_t first, int64_t pixels, int64_t channels, float* to) const {
  const int64_t offset = first * channels;
  if (!norm) {
    std::copy_n(x + offset, pixels * channels, to);
  } else if (dy == nullptr) {
    normalize(*norm, pixels, x + offset, nullptr, to);
  } else {
    normalize_gradient(*norm, correction, pixels, x + offset, dy + offset, to);
  }
}

const float* PixelSource::read(int64_t first, int64_t pixels, int64_t channels,
                               float* buffer) const {
  if (!norm) return x + first * channels;
  copy(first, pixels, channels, buffer);
  return buffer;
}

TaskShares::TaskShares(const StreamedWork& work, const ConvolutionShape& shape, int64_t tasks)
    : work_(work),
      tasks_(tasks),
      channels_(work.backward ? shape.channels : shape.filters),
      weights_(shape.weights()) {
  if (work.statistics) {
    statistics_floats_ = work.backward ? gradient_floats(channels_) : moment_floats(channels_);
  }
  if (work.weight_gradient) weight_floats_ = round_up(weights_, 16);
}

float* TaskShares::start(int64_t task, const Workspace& workspace) const {
  float* weight_sums = workspace.shared() + tasks_ * statistics_floats_ + task * weight_floats_;
  std::fill_n(workspace.shared() + task * statistics_floats_, statistics_floats_, 0.0F);
  std::fill_n(weight_sums, weight_floats_, 0.0F);
  return weight_sums;
}

void TaskShares::gather(int64_t task, int64_t first, int64_t pixels, const StreamedOperands& o,
                        const Workspace& workspace) const {
  if (!work_.statistics) return;
  float* share = workspace.shared() + task * statistics_floats_;
  const int64_t offset = first * channels_;
  if (work_.backward) {
    add_gradients(*o.x.norm, pixels, o.x.x + offset, o.result + offset, share);
  } else {
    add_moments(channels_, pixels, o.result + offset, share);
  }
}

void TaskShares::finish(const StreamedOperands& o, const Workspace& workspace) const {
  const float* shares = workspace.shared();
  if (work_.statistics) {
    const auto merge = work_.backward ? merge_gradients : merge_moments;
    merge(channels_, tasks_, shares, o.statistics[0], o.statistics[1]);
  }
  if (!work_.weight_gradient) return;
  const float* weight_sums = shares + tasks_ * statistics_floats_;
  workspace.pool.for_ranges(weights_, 2048, [&](int64_t begin, int64_t end, int) {
    sum_shares(end - begin, tasks_, weight_floats_, weight_sums + begin, o.dweight + begin);
  });
}

}  // namespace nntrainer::kernels
