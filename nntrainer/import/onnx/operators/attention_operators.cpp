#include <cmath>
#include <limits>

#include "import/graph/recognise.h"
#include "import/onnx/operators/operators.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/shape.h"

namespace nntrainer::onnx {
namespace {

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
  if (k.dim(1) == 0 || q.dim(1) / k.dim(1) * k.dim(1) != q.dim(1))
    throw invalid(q.dim(1), " heads cannot share ", k.dim(1), " key heads");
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

/// ONNX Runtime's masks as batch:1:queries:keys, not 0 where a key is seen. The second operand has
/// the keys.
Results key_mask(Site& site) {
  const Value mask = site.in();
  if (mask.rank() == 2) return reshape(mask, {mask.dim(0), 1, 1, mask.dim(1)});
  if (mask.rank() == 3) return reshape(mask, {mask.dim(0), 1, mask.dim(1), mask.dim(2)});
  const Value keys = site.in(1);
  if (mask.rank() != 1 || mask.dim(0) != keys.dim(0))
    throw unsupported("a mask of the shape ", mask.dims());
  return less(iota(site.graph(), keys.dim(-2)),
              reshape(cast(mask, DType::kI32), {mask.dim(0), 1, 1, 1}));
}

Results rotary_operator(Site& site) {
  const Value given = site.in();
  const Dim heads = site.integer("num_heads", 1);
  const Value x = given.rank() == 4
                      ? move_axis(given, 1, 2)
                      : reshape(given, {given.dim(0), given.dim(1), heads, given.dim(2) / heads});
  const int64_t listed = site.integer("rotary_embedding_dim", 0);
  const Dim pairs = (listed != 0 ? listed : x.dim(3)) / 2;
  const bool alternates = site.integer("interleaved", 0) != 0;
  const int side = alternates ? 4 : 3;
  const Dims halves = alternates ? Dims{pairs, 2} : Dims{2, pairs};
  const auto table = [&](int k) {
    const Value all = site.weight(k, Role::kStatistic);
    const Value rows = site.has(3) ? gather(all, site.in(3), 0) : all;
    return reshape(rows,
                   {rows.dim(0), rows.dim(1), 1, alternates ? pairs : 1, alternates ? 1 : pairs});
  };
  const Value turned = reshape(slice(x, 3, 0, 2 * pairs), joined(leading(x.dims(), 1), halves));
  const Value a = slice(turned, side, 0, 1);
  const Value b = slice(turned, side, 1, 1);
  Value y = concat({a * table(1) - b * table(2), a * table(2) + b * table(1)}, side);
  y = reshape(y, joined(leading(x.dims(), 1), {2 * pairs}));
  if (y.dim(3) != x.dim(3)) y = concat({y, slice(x, 3, y.dim(3), x.dim(3) - y.dim(3))}, 3);
  return given.rank() == 4 ? move_axis(y, 2, 1) : reshape(y, given.dims());
}

}  // namespace

Operators attention_operators() {
  return {
      {"Attention", attention_operator,
       "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision"},
      {"nntrainer.KeyMask", key_mask},
      {"RotaryEmbedding", rotary_operator, "interleaved num_heads rotary_embedding_dim"},
  };
}

}  // namespace nntrainer::onnx
