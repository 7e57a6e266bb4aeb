#pragma once

#include "graph/op.h"
#include "kernels/convolution/common/convolution.h"
#include "kernels/operands/clamp.h"

namespace nntrainer {

// The op behind ops/convolution.h, for the passes that fuse it.

/// What the three passes of one convolution share.
struct ConvolutionGeometry {
  kernels::Window window;
  int64_t groups;
  Dims x, weight, y;
  bool is_packed = false;  // the weight is given as the kernel packs it, and there is no derivative

  kernels::ConvolutionShape bind(const Bindings& bindings) const;
  bool operator==(const ConvolutionGeometry& other) const = default;
};

/// What follows the sums: clamp(sum * scale + bias + addend). Those of bias, scale and addend that
/// are present are further inputs, in that order.
struct ConvolutionTail {
  bool bias = false;
  bool scale = false;  // has no derivative, so it is for passes that run after differentiation
  bool addend = false;
  kernels::Clamp clamp{};

  int scale_input() const { return 2 + int{bias}; }
  int addend_input() const { return scale_input() + int{scale}; }
  /// The operands from `first` on are those of a convolution with this tail.
  kernels::Epilogue epilogue(const Call& call, int first = 0) const;
  /// Whether there is nothing but, perhaps, a bias.
  bool plain() const { return !scale && !addend && !clamp.active(); }
};

/// One pass of a convolution. Inputs: the pass's two operands, then those of the tail.
/// The derivative of each pass is made of the other two.
class Convolution final : public Op {
 public:
  using Pass = kernels::ConvolutionPass;

  Convolution(Pass pass, ConvolutionGeometry geometry, const ConvolutionTail& tail = {})
      : pass_(pass), geometry_(std::move(geometry)), tail_(tail) {}

  Pass pass() const { return pass_; }
  const ConvolutionGeometry& geometry() const { return geometry_; }
  const ConvolutionTail& tail() const { return tail_; }
  std::shared_ptr<const Op> with_tail(const ConvolutionTail& tail) const;

  std::string_view name() const override;
  std::string attributes() const override;
  bool can_overwrite(int input, int /*output*/) const override {
    return tail_.addend && input == tail_.addend_input();
  }
  std::vector<Type> infer(std::span<const Type> inputs) const override;
  Values gradient(const Backward& backward) const override;
  Kernel prepare(const Signature& signature) const override;
  /// Gives the operands to a kernel for this pass.
  Kernel call(const kernels::ConvolutionKernel& kernel,
              const kernels::ConvolutionShape& shape) const;

 private:
  Pass pass_;
  ConvolutionGeometry geometry_;
  ConvolutionTail tail_;
};

}  // namespace nntrainer
