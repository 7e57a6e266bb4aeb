#pragma once

#include <functional>
#include <optional>
#include <span>

#include "kernels/convolution/common/convolution.h"
#include "kernels/reduction/batch_norm.h"

namespace nntrainer::kernels {

struct NarrowProducts;

// A convolution with few weights spends its time moving pixels, and so do the batch normalisations
// on either side of it. A streamed convolution does their work too, a few pixels at a time while
// those are in the cache: it normalises what it reads and gathers statistics of what it writes.

/// An operand's pixels: `x` itself, `normalize` of it, or with `dy` its `normalize_gradient`.
struct PixelSource {
  const float* x = nullptr;
  std::optional<Normalization> norm{};
  const float* dy = nullptr;
  Correction correction{};

  void copy(int64_t first, int64_t pixels, int64_t channels, float* to) const;
  /// Uses `buffer` only if the pixels have to be computed.
  const float* read(int64_t first, int64_t pixels, int64_t channels, float* buffer) const;
};

/// Floats of an operand to prefetch, which may lie past its end.
struct Range {
  int64_t first, count;

  /// Empty for an absent operand.
  std::span<const float> of(const float* data) const {
    return data != nullptr ? std::span(data + first, count) : std::span<const float>();
  }
};

/// What a streamed convolution computes.
struct StreamedWork {
  bool backward;
  /// Of y, its mean and variance. Of dx, the gradients of the scale and bias that normalised x.
  bool statistics = false;
  bool weight_gradient = false;
  const NarrowProducts* narrow = nullptr;  // as in Gemm, for a pointwise one
};

struct StreamedOperands {
  PixelSource x{};
  PixelSource dy{};
  const float* weight = nullptr;
  Epilogue epilogue{};
  float* result = nullptr;  // y, or dx if that is wanted
  float* dweight = nullptr;
  float* statistics[2] = {};
};

struct StreamedKernel {
  std::function<void(const StreamedOperands&, const Workspace&)> run;
  ScratchSize scratch{};
};

/// The sums that the tasks of a streamed convolution keep apart, so that they add up in an order
/// that no thread count changes. They lie at the start of the shared scratch.
class TaskShares {
 public:
  TaskShares(const StreamedWork& work, const ConvolutionShape& shape, int64_t tasks);

  int64_t floats() const { return tasks_ * (statistics_floats_ + weight_floats_); }
  /// Zeroes the task's sums, and gives those of the weight's gradient.
  float* start(int64_t task, const Workspace& workspace) const;
  /// Takes in pixels of the result that the task has just written.
  void gather(int64_t task, int64_t first, int64_t pixels, const StreamedOperands& operands,
              const Workspace& workspace) const;
  void finish(const StreamedOperands& operands, const Workspace& workspace) const;

 private:
  StreamedWork work_;
  int64_t tasks_;
  int64_t channels_;  // of the result
  int64_t weights_;
  int64_t statistics_floats_ = 0;
  int64_t weight_floats_ = 0;
};

}  // namespace nntrainer::kernels
