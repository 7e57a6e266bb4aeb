#include <algorithm>
#include <cmath>
#include <limits>

#include "import/backbone/weights.h"
#include "import/graph/recognise.h"
#include "import/onnx/operators/operators.h"
#include "ops/elementwise.h"
#include "ops/layer_norm.h"
#include "ops/matmul.h"
#include "ops/quantized.h"
#include "ops/running_sum.h"
#include "ops/shape.h"

namespace nntrainer::onnx {
namespace {

/// A transposed matrix is read where it is.
Value multiply_by_matrix(const Site& site, Value x, Value matrix) {
  const Value y =
      transpose_order(matrix) ? matmul(x, matrix.node().inputs[0], false, true) : matmul(x, matrix);
  return with_adapter(site.scope(), site.excerpt(), site.node(), x, y);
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

Results attention_operator(Site& site) {
  if (site.size() > 4 && (site.has(4) || site.has(6))) throw unsupported("a cache of keys");
  if (site.real("softcap", 0) != 0) throw unsupported("softcap");
  const auto by_head = [&](int k, std::string_view attribute) {
    const Value x = site.in(k);
    if (x.rank() == 4) return x;
    const Dim heads = site.integer(attribute, 1);
    return move_axis(reshape(x, {x.dim(0), x.dim(1), heads, x.dim(2) / heads}), 2, 1);
  };
  const Value q = by_head(0, "q_num_heads");
  const Value k = by_head(1, "kv_num_heads");
  if (q.dim(1) != k.dim(1)) throw unsupported("attention with shared key heads");
  site.batch().require_within_sample(q.dim(2) * k.dim(2));
  Value mask = site.has(3) ? site.in(3) : Value();
  if (mask && mask.dtype() == DType::kBool)
    mask = where(mask, scalar_like(q, 0), scalar_like(q, -std::numeric_limits<double>::infinity()));
  if (mask && site.opset() >= 24 && mask.dim(-1) != k.dim(2))
    throw unsupported("a mask that is shorter than the keys");
  const double scale = site.real("scale", 1 / std::sqrt(static_cast<float>(q.dim(3).value())));
  const Value y = attention_by_head(q, k, by_head(2, "kv_num_heads"), mask, scale,
                                    site.integer("is_causal", 0) != 0);
  if (site.in().rank() == 4) return y;
  return reshape(move_axis(y, 1, 2), {y.dim(0), y.dim(2), y.dim(1) * y.dim(3)});
}

/// How the scales of a DequantizeLinear node tile a stored matrix, if our kernels can use it as is.
std::optional<kernels::Quantization> stored_quantization(const Site& site) {
  const TensorSource* codes = site.operand(0).stored;
  if (codes == nullptr || codes->shape.rank() != 2 || codes->shape.count() == 0 ||
      (codes->type != StoredType::kI8 && codes->type != StoredType::kI4)) {
    return std::nullopt;
  }
  const std::vector<float> offsets = site.reals(2);
  if (std::any_of(offsets.begin(), offsets.end(), [](float offset) { return offset != 0; }))
    return std::nullopt;
  Shape block = codes->shape;
  const Value scales = site.weight(1, Role::kStatistic);
  const int axis = resolve_axis(site.integer("axis", 1), 2);
  if (scales.rank() == 2) {
    block = {1, 1};
    block[axis] = std::clamp<int64_t>(site.integer("block_size", 0), 1, codes->shape[axis]);
  } else if (product(scales.dims()) != 1) {
    block[axis] = 1;
  }
  return kernels::Quantization{bits_of(codes->type), codes->shape[0], codes->shape[1], block[0],
                               block[1]};
}

Results dequantize_operator(Site& site) {
  if (site.is_trained(0)) {
    throw invalid(
        "these weights are quantised, so they cannot train; use lora or train_biases, or "
        "the file that they were made from");
  }
  if (const auto format = stored_quantization(site)) {
    Operand& codes = site.operand(0);
    if (!codes.value || codes.value.dtype() != DType::kU8)
      codes.value = stored_bytes(site.scope(), site.excerpt(), site.node().inputs[0]);
    return dequantize(codes.value, reshape(site.in(1), to_dims(format->scale_shape())), *format);
  }
  if (site.integer("block_size", 0) != 0)
    throw unsupported("blocks that are not of a signed matrix without offsets");
  const Value codes = cast(site.in(), DType::kF32);
  const auto along_axis = [&](Value x) {
    if (product(x.dims()) == 1) return reshape(x, {});
    Dims dims(codes.rank() - site.axis(codes, 1), 1);
    dims[0] = x.dim(0);
    return reshape(x, dims);
  };
  const Value centered = site.has(2) ? codes - along_axis(cast(site.in(2), DType::kF32)) : codes;
  return centered * along_axis(site.weight(1, Role::kStatistic));
}

}  // namespace

Operators matrix_operators() {
  return {
      {"MatMul", matmul_operator},
      {"Gemm", gemm, "alpha beta transA transB"},
      {"LayerNormalization", normalize_rows<true>, "axis epsilon stash_type"},
      {"RMSNormalization", normalize_rows<false>, "axis epsilon stash_type"},
      {"Attention", attention_operator,
       "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision"},
      {"DequantizeLinear", dequantize_operator, "axis block_size"},
  };
}

}  // namespace nntrainer::onnx
