#include <algorithm>
#include <map>

#include "graph/op.h"
#include "graph/rewrite.h"
#include "kernels/tiles/tile.h"
#include "model/precision.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/shape.h"
#include "precision/bf16.h"
#include "precision/coded_layers.h"
#include "precision/int8.h"

namespace nntrainer {
namespace {

/// A narrower matrix would be mostly padding.
constexpr int64_t kNarrowest = 16;
/// From here on, an adapter's own products are efficient.
constexpr int64_t kMostFusedRank = 32;

Value before_reshapes(Value y) {
  while (is_reshape(y)) y = y.node().inputs[0];
  return y;
}

std::optional<MatmulCall> plain_product(Value y) {
  const std::optional<MatmulCall> call = matmul_call(y);
  return call && y.rank() == 2 && !call->transpose_a && !call->bias ? call : std::nullopt;
}

/// `base` with the adapter, if `term` is one for the same rows.
Value with_adapter(Value base, Value term) {
  std::optional<Int8Call> call = int8_call(base);
  const std::optional<MatmulCall> up = plain_product(term);
  if (!call || call->down || !up || term.type() != base.type()) return {};
  Value low = before_reshapes(up->a);
  if (elementwise_function(*low.node().op) == kernels::Function::kMultiply) {
    const std::optional<double> scale = scalar_of(low.node().inputs[1]);
    if (!scale) return {};
    call->scale = *scale;
    low = before_reshapes(low.node().inputs[0]);
  }
  const std::optional<MatmulCall> down = plain_product(low);
  if (!down || down->a != call->x || low.type() != up->a.type() || !low.dim(1).is_constant() ||
      low.dim(1).value() > kMostFusedRank) {
    return {};
  }
  call->down = down->transpose_b ? down->b : transpose(down->b, {1, 0});
  call->up = up->transpose_b ? transpose(up->b, {1, 0}) : up->b;
  return int8_matmul(*call);
}

Values fuse_adapter(const Node& node, const HasOneReader& has_one_reader) {
  if (elementwise_function(*node.op) != kernels::Function::kAdd) return {};
  const Value base = node.inputs[0];
  const Value term = node.inputs[1];
  if (base.type() != term.type() || !has_one_reader(base) || !has_one_reader(term)) return {};
  const Value y = with_adapter(before_reshapes(base), before_reshapes(term));
  return y ? Values{reshape(y, base.dims())} : Values();
}

Values with_int8_products(std::span<const Value> roots, const std::function<bool(Value)>& chosen,
                          const KeepPacked& keep) {
  // A matrix is packed for its first product. Any other way round, it is reversed as it is read.
  std::map<const Node*, bool> packed_transposed;
  return rewrite(roots, [&](const Node& node, const HasOneReader& has_one_reader) -> Values {
    const std::optional<MatmulCall> call = matmul_call(node.output());
    if (!call) return fuse_adapter(node, has_one_reader);
    if (call->transpose_a || call->b.rank() != 2 || !chosen(call->b)) return {};
    const bool transposed =
        packed_transposed.emplace(&call->b.node(), !call->transpose_b).first->second;
    const int64_t rows = call->b.dim(transposed ? 1 : 0).value();
    const int64_t columns = call->b.dim(transposed ? 0 : 1).value();
    if (std::min(rows, columns) < kNarrowest ||
        std::max(rows, columns) > kernels::kGreatestInt8Depth)
      return {};
    return {int8_matmul({call->a, keep(int8_packed(call->b, transposed)), call->bias, rows, columns,
                         transposed == call->transpose_b})};
  });
}

}  // namespace
}  // namespace nntrainer

extern "C" const void* nntrainer_precision() {
  static constexpr nntrainer::PrecisionLibrary kCalls{
      nntrainer::with_int8_products, nntrainer::with_coded_layers, &nntrainer::kBf16};
  return &kCalls;
}
