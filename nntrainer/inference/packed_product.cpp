#include "inference/packed_product.h"

#include "graph/op.h"
#include "kernels/matrix/gemm_prepacked.h"
#include "ops/matmul.h"

namespace nntrainer {
namespace {

/// A matrix that multiplies as k by n.
struct Factor {
  int64_t k, n;
  bool transposed;

  kernels::MatrixView view(const float* data) const {
    return transposed ? kernels::MatrixView{data, 1, k} : kernels::MatrixView{data, n, 1};
  }
  kernels::Gemm product(int64_t m, const float* a, float* c) const {
    return {m, n, k, {a, k, 1}, view(nullptr), c, n};
  }
};

class FactorOp : public Op {
 public:
  explicit FactorOp(const Factor& factor) : factor_(factor) {}
  std::string attributes() const final {
    return to_string(Shape{factor_.k, factor_.n, factor_.transposed});
  }

 protected:
  Factor factor_;
};

/// The matrix in the order that this processor's tiles read, so its result is never saved.
class Pack final : public FactorOp {
 public:
  using FactorOp::FactorOp;
  std::string_view name() const override { return "pack"; }
  std::vector<Type> infer(std::span<const Type> /*inputs*/) const override {
    return {{DType::kF32, {kernels::packed_floats(factor_.k, factor_.n)}}};
  }
  Kernel prepare(const Signature& /*signature*/) const override {
    return {[this](const Call& call) {
      kernels::pack(factor_.view(call.in(0)), factor_.k, factor_.n, call.out());
    }};
  }
};

/// Inputs: the rows, a `Pack` and optionally a bias.
class PackedMatmul final : public FactorOp {
 public:
  using FactorOp::FactorOp;
  std::string_view name() const override { return "packed_matmul"; }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    return {{DType::kF32, {inputs[0].dim(0), factor_.n}}};
  }
  Kernel prepare(const Signature& signature) const override {
    const int64_t m = signature.out()[0];
    const auto run = [this, m](const Call& call) {
      kernels::Gemm product = factor_.product(m, call.in(0), call.out());
      if (call.inputs.size() > 2) product.bias = call.in(2);
      kernels::gemm_prepacked(product, call.in(1), call.workspace.pool);
    };
    return {run, {}, 2 * m * factor_.n * factor_.k};
  }
};

}  // namespace

Value packed_product(Value y, const Bindings& bindings, const KeepPacked& keep) {
  const std::optional<MatmulCall> call = matmul_call(y);
  if (!call || call->transpose_a || y.rank() != 2) return {};
  const Factor factor{call->a.dim(1).bind(bindings), y.dim(1).bind(bindings), call->transpose_b};
  // A plain product without a bias may cut k into parts, which rounds otherwise.
  const bool may_be_cut =
      !call->bias && kernels::deep_gemm_scratch(1, factor.n, factor.k).shared > 0;
  if (may_be_cut ||
      !kernels::prepacking_pays(factor.product(y.dim(0).bind(bindings), nullptr, nullptr))) {
    return {};
  }
  Values inputs = {call->a, keep(emit<Pack>({call->b}, factor).output())};
  if (call->bias) inputs.push_back(call->bias);
  return emit<PackedMatmul>(inputs, factor).output();
}

}  // namespace nntrainer
