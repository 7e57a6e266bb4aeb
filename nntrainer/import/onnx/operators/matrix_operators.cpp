
#include "import/onnx/operators/operators.h"
#include "ops/elementwise.h"
#include "ops/layer_norm.h"
#include "ops/matmul.h"
#include "ops/running_sum.h"
#include "ops/shape.h"

namespace nntrainer::onnx {
namespace {

/// A transposed matrix is read where it is.
Value multiply_by_matrix(const Site& site, Value x, Value matrix) {
  const Value y =
      transpose_order(matrix) ? matmul(x, matrix.node().inputs[0], false, true) : matmul(x, matrix);
  return site.with_adapter(x, y);
}

/// Holds every product at once, which suits the small tensors that integers come in.
Value multiply_integers(Value a, Value b) {
  if (a.dtype() != b.dtype() || a.dim(-1) != b.dim(-2))
    throw invalid("MatMul cannot multiply ", a.type(), " by ", b.type());
  const auto with_axis = [](Value x, int from_end) {
    Dims dims = x.dims();
    dims.insert(dims.end() - from_end, 1);
    return cast(reshape(x, dims), DType::kI64);
  };
  const Value products = with_axis(a, 1) * with_axis(move_axis(b, -1, -2), 2);
  const Value sums = slice(running_sum(products, -1, {.reverse = true}), -1, 0, 1);
  return cast(reshape(sums, {sums.dims().begin(), sums.dims().end() - 1}), a.dtype());
}

Results matmul_operator(Site& site) {
  const Value a = site.in();
  const Value b = site.weight(1, Role::kWeight);
  if (a.rank() == 0 || b.rank() == 0) throw invalid("MatMul got a scalar");
  if (b.rank() == 2 && is_float(b.dtype())) return multiply_by_matrix(site, a, b);
  if (site.is_adapted()) throw unsupported("an adapter on a weight of the shape ", b.dims());
  const Value columns = b.rank() == 1 ? reshape(b, {b.dim(0), 1}) : b;
  const Value y = is_float(b.dtype()) ? matmul(with_rank(a, 2), columns)
                                      : multiply_integers(with_rank(a, 2), columns);
  Dims dims = y.dims();
  if (a.rank() == 1) dims.erase(dims.end() - 2);
  if (b.rank() == 1) dims.pop_back();
  return reshape(y, dims);
}

Results gemm(Site& site) {
  const auto oriented = [&](Value x, std::string_view attribute) {
    return transpose(x, site.integer(attribute, 0) != 0 ? Axes{1, 0} : Axes{0, 1});
  };
  const Value a = oriented(site.in(), "transA");
  const Value y = multiply_by_matrix(site, a, oriented(site.weight(1, Role::kWeight), "transB")) *
                  site.real("alpha", 1);
  const Value bias = site.bias(2);
  const double beta = site.real("beta", 1);
  if (!bias) return y;
  // A factor of 0 drops an infinity too. The bias stays in the graph, since it may be trained.
  return y + (beta != 0 ? bias * beta : clamp(bias, 0, 0));
}

template <bool kCentered>
Results normalize_rows(Site& site) {
  const Value x = site.in();
  const auto first = x.dims().begin() + site.axis(x, -1);
  const Dims row(first, x.dims().end());
  site.batch().require_within_sample(product(row));
  Dims dims(x.dims().begin(), first);
  dims.push_back(product(row));
  const auto flat = [&](Value y) { return y ? reshape(broadcast_to(y, row), {dims.back()}) : y; };
  const Value scale = flat(site.weight(1, Role::kScale));
  const double epsilon = site.real("epsilon", 1e-5F);
  return reshape(kCentered ? layer_norm(reshape(x, dims), scale, flat(site.bias(2)), epsilon)
                           : rms_norm(reshape(x, dims), scale, epsilon),
                 x.dims());
}

}  // namespace

Operators matrix_operators() {
  return {
      {"MatMul", matmul_operator},
      {"Gemm", gemm, "alpha beta transA transB"},
      {"LayerNormalization", normalize_rows<true>, "axis epsilon stash_type"},
      {"RMSNormalization", normalize_rows<false>, "axis epsilon stash_type"},
  };
}

}  // namespace nntrainer::onnx
