#pragma once

#include "graph/op.h"
#include "kernels/reduction/batch_norm.h"
#include "ops/elementwise/clamp.h"

namespace nntrainer {

// The ops that batch normalisation is made of, for the passes that fuse them. Each is one pass over
// x; the arithmetic on the channels' vectors between them is left to elementwise ops.

/// Reads mean, scale and bias from the three inputs that start at `first`.
kernels::Normalization normalization_of(const Call& call, int first, const kernels::Clamp& clamp);

/// x to its mean and variance.
class BatchMoments final : public Op {
 public:
  std::string_view name() const override { return "batch_moments"; }
  std::vector<Type> infer(std::span<const Type> inputs) const override;
  /// None: the gradient of `Normalize` has the paths through the statistics in it.
  Values gradient(const Backward& /*backward*/) const override { return {}; }
  Kernel prepare(const Signature& signature) const override;
};

/// An op that knows the clamp behind a normalisation. Its first inputs are x, mean, scale and bias.
class ClampedOp : public Op {
 public:
  explicit ClampedOp(const kernels::Clamp& clamp) : clamp_(clamp) {}
  const kernels::Clamp& clamp() const { return clamp_; }
  std::string attributes() const override { return clamp_attributes(clamp_); }

 private:
  kernels::Clamp clamp_;
};

/// clamp((x - mean) * scale + bias + residual). Further inputs: variance + epsilon if the
/// statistics are x's own, then optionally the residual.
class Normalize final : public ClampedOp {
 public:
  Normalize(bool own_statistics, const kernels::Clamp& clamp)
      : ClampedOp(clamp), own_statistics_(own_statistics) {}

  bool own_statistics() const { return own_statistics_; }
  bool has_residual(size_t inputs) const { return inputs > (own_statistics_ ? 5U : 4U); }

  std::string_view name() const override { return "batch_norm"; }
  std::string attributes() const override {
    return cat(int{own_statistics_}, " ", ClampedOp::attributes());
  }
  bool can_overwrite(int input, int /*output*/) const override {
    return input == 0 || has_residual(input + 1);
  }
  std::vector<Type> infer(std::span<const Type> inputs) const override;
  Values gradient(const Backward& backward) const override;
  Kernel prepare(const Signature& signature) const override;

 private:
  bool own_statistics_;
};

/// Further input: dy. Gives the gradients of scale and bias. With y as one more input, the clamp is
/// read from that, and a third output is dy where it was not clamped.
class NormalizeSums final : public ClampedOp {
 public:
  using ClampedOp::ClampedOp;
  std::string_view name() const override { return "batch_norm_sums"; }
  bool can_overwrite(int input, int output) const override { return input >= 4 && output == 2; }
  std::vector<Type> infer(std::span<const Type> inputs) const override;
  Kernel prepare(const Signature& signature) const override;
};

/// Further inputs: dy, then the offset and slope of a `kernels::Correction`. Gives x's gradient.
class NormalizeGradient final : public ClampedOp {
 public:
  using ClampedOp::ClampedOp;
  std::string_view name() const override { return "batch_norm_dx"; }
  bool can_overwrite(int input, int /*output*/) const override { return input == 0 || input == 4; }
  std::vector<Type> infer(std::span<const Type> inputs) const override { return {inputs[0]}; }
  Kernel prepare(const Signature& signature) const override;
};

}  // namespace nntrainer
