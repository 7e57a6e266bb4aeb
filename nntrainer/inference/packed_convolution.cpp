#include "inference/packed_convolution.h"

#include <algorithm>

#include "base/text.h"
#include "ops/image/convolution_op.h"

namespace nntrainer {
namespace {

/// With more pixels for each weight, packing is a negligible share of a run.
constexpr int64_t kMostPixels = 4096;
/// Narrow groups fill little of their panels.
constexpr int64_t kMostGrowth = 5;
constexpr int64_t kNegligibleFloats = 1 << 14;

/// The filters as this processor's kernel reads them, so its result is never saved.
class PackFilters final : public Op {
 public:
  PackFilters(kernels::ConvolutionKernel kernel, std::string layout)
      : kernel_(std::move(kernel)), layout_(std::move(layout)) {}

  std::string_view name() const override { return "pack_filters"; }
  std::string attributes() const override { return layout_; }

  std::vector<Type> infer(std::span<const Type> /*inputs*/) const override {
    return {{DType::kF32, {kernel_.packed_floats}}};
  }

  Kernel prepare(const Signature& /*signature*/) const override {
    return {[this](const Call& call) { kernel_.pack(call.in(0), call.out(), call.workspace); },
            {0, kernel_.scratch.per_thread}};
  }

 private:
  kernels::ConvolutionKernel kernel_;
  std::string layout_;
};

/// The packed layout is that of one method, and a plan may run a batch in parts, or a smaller one.
bool has_one_method(Convolution::Pass pass, const ConvolutionGeometry& geometry,
                    kernels::ConvolutionShape shape) {
  if (!product({geometry.x.begin() + 1, geometry.x.end()}).is_constant()) return false;
  const kernels::ConvolutionMethod method = kernels::convolution_method(pass, shape, false);
  while (--shape.batch > 0) {
    if (kernels::convolution_method(pass, shape, false) != method) return false;
  }
  return true;
}

}  // namespace

Value packed_convolution(Value y, const Bindings& bindings, const KeepPacked& keep) {
  const auto* op = y.made_by<Convolution>();
  if (op == nullptr || op->pass() == Convolution::Pass::kWeightGradient) return {};
  ConvolutionGeometry geometry = op->geometry();
  const kernels::ConvolutionShape shape = geometry.bind(bindings);
  const kernels::ConvolutionKernel kernel = kernels::convolution_kernel(op->pass(), shape, false);
  if (kernel.packed_floats == 0 ||
      (shape.out_pixels() > kMostPixels && kernel.packed_floats > kNegligibleFloats) ||
      shape.batch > kMostPixels ||
      kernel.packed_floats > std::max(kMostGrowth * shape.weights(), kNegligibleFloats) ||
      !has_one_method(op->pass(), geometry, shape)) {
    return {};
  }
  const std::string layout =
      cat(static_cast<int>(op->pass()), " ", shape.groups, " ",
          static_cast<int>(kernels::convolution_method(op->pass(), shape, false)));
  Values inputs = y.node().inputs;
  inputs[1] = keep(emit<PackFilters>({inputs[1]}, kernel, layout).output());
  geometry.is_packed = true;
  return emit<Convolution>(inputs, op->pass(), geometry, op->tail()).output();
}

}  // namespace nntrainer
