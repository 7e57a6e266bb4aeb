#include "ops/matmul.h"

#include "graph/op.h"
#include "kernels/matrix/gemm.h"
#include "ops/reduce.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

kernels::MatrixView matrix(const float* data, const Shape& shape, bool transposed, int64_t index) {
  const kernels::MatrixView view{data + index * shape[-2] * shape[-1], shape[-1], 1};
  return transposed ? view.transposed() : view;
}

/// Inputs: a, b and optionally a bias row. a and b have the same leading axes.
class Matmul final : public Op {
 public:
  Matmul(bool transpose_a, bool transpose_b)
      : transpose_a_(transpose_a), transpose_b_(transpose_b) {}
  MatmulSettings settings() const { return {transpose_a_, transpose_b_}; }
  std::string_view name() const override { return "matmul"; }
  std::string attributes() const override { return cat(int{transpose_a_}, int{transpose_b_}); }

  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    Dims dims = inputs[0].dims;
    dims[dims.size() - 2] = inputs[0].dim(transpose_a_ ? -1 : -2);
    dims.back() = inputs[1].dim(transpose_b_ ? -2 : -1);
    if (inputs.size() > 2 && inputs[2].dims != Dims{dims.back()}) {
      throw invalid("the bias is ", inputs[2].dims, ", but the product has ", dims.back(),
                    " columns");
    }
    return {{DType::kF32, dims}};
  }

  Values gradient(const Backward& backward) const override {
    const Value a = backward.x(0);
    const Value b = backward.x(1);
    const Value dy = backward.dy();
    // The weight's gradient comes last, when nothing else will read the weight.
    const Value dbias =
        backward.node.inputs.size() > 2 ? sum_to(dy, backward.x(2).dims()) : Value();
    const Value da =
        transpose_a_ ? matmul(b, dy, transpose_b_, true) : matmul(dy, b, false, !transpose_b_);
    const Value db =
        transpose_b_ ? matmul(dy, a, true, transpose_a_) : matmul(a, dy, !transpose_a_, false);
    return {da, db, dbias};
  }

  Kernel prepare(const Signature& signature) const override {
    const int64_t m = signature.out()[-2];
    const int64_t n = signature.out()[-1];
    const int64_t k = signature.in(0)[transpose_a_ ? -2 : -1];
    const int64_t products = signature.out().count(0, signature.out().rank() - 2);
    const bool deep = products == 1 && signature.inputs.size() == 2;
    kernels::ScratchSize scratch = kernels::deep_gemm_scratch(m, n, k, signature.narrow);
    if (!deep) scratch.shared = 0;
    const auto run = [=, this, narrow = signature.narrow](const Call& call) {
      const auto product = [&](int64_t index) {
        return kernels::Gemm{m,
                             n,
                             k,
                             matrix(call.in(0), call.inputs[0].shape(), transpose_a_, index),
                             matrix(call.in(1), call.inputs[1].shape(), transpose_b_, index),
                             call.out() + index * m * n,
                             n,
                             false,
                             call.inputs.size() > 2 ? call.in(2) : nullptr}
            .in(narrow);
      };
      if (deep) return kernels::deep_gemm(product(0), call.workspace);
      if (products == 1) return kernels::gemm(product(0), call.workspace);
      call.workspace.pool.for_each(products, [&](int64_t index, int thread) {
        kernels::gemm(product(index), call.workspace.local(thread));
      });
    };
    return {run, scratch, 2 * products * m * n * k};
  }

 private:
  bool transpose_a_;
  bool transpose_b_;
};

void check_product(Value a, Value b, bool transpose_a, bool transpose_b) {
  if (a.rank() < 1 + int{transpose_a} || b.rank() < 2 ||
      a.dim(transpose_a ? -2 : -1) != b.dim(transpose_b ? -1 : -2)) {
    throw invalid("matmul got the shapes ", a.dims(), " and ", b.dims(),
                  "; the columns of the first must be as many as the rows of the second");
  }
}

/// One matrix `b` serves all rows of `a`, however many axes they span.
Value multiply_rows(Value a, Value b, bool transpose_b, Value bias) {
  const Dims rows = leading(a.dims(), 1);
  Values inputs = {reshape(a, {product(rows), a.dim(-1)}), b};
  if (bias) inputs.push_back(bias);
  const Value y = emit<Matmul>(inputs, false, transpose_b).output();
  return reshape(y, joined(rows, {y.dim(-1)}));
}

}  // namespace

Value matmul(Value a, Value b, bool transpose_a, bool transpose_b) {
  check_product(a, b, transpose_a, transpose_b);
  if (b.rank() == 2 && !transpose_a) return multiply_rows(a, b, transpose_b, {});
  a = with_rank(a, 2);
  const Dims batch = broadcast_dims("matmul", leading(a.dims(), 2), leading(b.dims(), 2));
  const auto expand = [&](Value x) {
    return broadcast_to(x, joined(batch, {x.dim(-2), x.dim(-1)}));
  };
  return emit<Matmul>({expand(a), expand(b)}, transpose_a, transpose_b).output();
}

std::optional<MatmulSettings> matmul_settings(const Op& op) {
  const auto* product = op.as<Matmul>();
  return product != nullptr ? std::optional(product->settings()) : std::nullopt;
}

std::optional<MatmulCall> matmul_call(Value y) {
  const std::optional<MatmulSettings> settings = matmul_settings(*y.node().op);
  if (!settings) return std::nullopt;
  const Values& x = y.node().inputs;
  return MatmulCall{x[0], x[1], x.size() > 2 ? x[2] : Value(), settings->transpose_a,
                    settings->transpose_b};
}

Value linear(Value x, Value weight, Value bias, bool transpose_weight) {
  ensure(weight.rank() == 2, "a linear weight is a matrix");
  check_product(x, weight, false, transpose_weight);
  return multiply_rows(x, weight, transpose_weight, bias);
}

}  // namespace nntrainer
