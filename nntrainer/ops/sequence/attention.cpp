#include "ops/attention.h"

#include <algorithm>
#include <limits>

#include "graph/op.h"
#include "kernels/sequence/attention.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace nntrainer {
namespace {

/// How both ops find their operands. Their first inputs are q, k and v as [samples, rows, columns],
/// or one tensor that packs the three. The mask follows if there is one, with four axes, and then
/// any positions.
struct Layout {
  AttentionOptions options;
  int64_t packed_key_columns;  // 0 if q, k and v are separate
  bool masked;
  bool has_positions = false;

  bool packed() const { return packed_key_columns > 0; }
  int64_t group() const { return options.heads / options.key_heads; }
  int tensors() const { return packed() ? 1 : 3; }
  std::string text() const {
    return cat(options.heads, " ", options.scale, " ", int{options.causal}, " ", packed_key_columns,
               " ", int{masked}, " ", options.key_heads, " ", options.window, " ",
               int{has_positions});
  }

  kernels::Attention shape(const Signature& signature) const {
    const Shape& q = signature.in(0);
    const Shape& v = signature.in(tensors() - 1);
    // The scores are never stored, so no tensor's size limits the work or keeps its count in range.
    if (static_cast<double>(q.count() + v.count()) * static_cast<double>(q[1] + v[1]) > 0x1p56) {
      throw invalid("attention of ", q[1], " queries to ", v[1],
                    " keys would never finish; use shorter sequences");
    }
    // Each block adds to the gradients of k and v again, but a causal one skips the keys after it.
    const int64_t block_rows = signature.frugal || options.causal ? 48 : 192;
    return {q[0],
            options.heads,
            q[1],
            v[1],
            (packed() ? packed_key_columns : q[2]) / options.heads,
            (v[2] - 2 * packed_key_columns) / options.key_heads,
            static_cast<float>(options.scale),
            options.causal,
            block_rows,
            options.key_heads,
            options.window,
            options.causal ? nullptr : signature.narrow};
  }

  template <typename Float>
  kernels::QueryKeyValue<Float> operands(std::span<const Tensor> from) const {
    const auto part = [&](int index) -> kernels::HeadRows<Float> {
      const Tensor& tensor = from[packed() ? 0 : index];
      return {tensor.data() + index * packed_key_columns, tensor.shape()[-1]};
    };
    return {part(0), part(1), part(2)};
  }

  kernels::AttentionMask mask(const Call& call) const {
    const int32_t* positions = has_positions ? call.in<int32_t>(tensors() + int{masked}) : nullptr;
    if (!masked) return {.positions = positions};
    const Shape& extents = call.inputs[tensors()].shape();
    const auto stride = [&](int axis) {
      return extents[axis] == 1 ? 0 : extents.count(axis + 1, extents.rank());
    };
    return {call.in(tensors()), stride(0), stride(1), stride(2), positions};
  }
};

int64_t forward_flops(const kernels::Attention& a) {
  return 2 * a.samples * a.heads * a.queries * a.keys * (a.key_width + a.value_width);
}

/// The forward op's inputs and dy, to the gradient of each tensor and optionally of the scores.
class AttentionGradient final : public Op {
 public:
  AttentionGradient(const Layout& layout, bool of_scores)
      : layout_(layout), of_scores_(of_scores) {}
  std::string_view name() const override { return "attention_gradient"; }
  std::string attributes() const override { return cat(layout_.text(), " ", int{of_scores_}); }
  bool can_overwrite(int input, int output) const override {
    return input == output && input < layout_.tensors();
  }

  std::vector<Type> infer(std::span<const Type> inputs) const override {
    std::vector<Type> types(inputs.begin(), inputs.begin() + layout_.tensors());
    for (size_t k = 1; k < types.size(); ++k) types[k].dims[2] = types[k].dim(2) * layout_.group();
    const Dims scores = {types[0].dim(0), layout_.options.heads, types[0].dim(1),
                         types.back().dim(1)};
    if (of_scores_) types.push_back({DType::kF32, scores});
    return types;
  }

  Kernel prepare(const Signature& signature) const override {
    const kernels::Attention shape = layout_.shape(signature);
    const auto run = [this, shape](const Call& call) {
      kernels::attention_gradient(
          shape, layout_.operands<const float>(call.inputs), layout_.mask(call),
          call.inputs.back().data(), layout_.operands<float>(call.outputs),
          of_scores_ ? call.outputs.back().data() : nullptr, call.workspace);
    };
    return {run, kernels::attention_gradient_scratch(shape), 2 * forward_flops(shape)};
  }

 private:
  Layout layout_;
  bool of_scores_;
};

class Attention final : public Op {
 public:
  explicit Attention(const Layout& layout) : layout_(layout) {}
  std::string_view name() const override { return "attention"; }
  std::string attributes() const override { return layout_.text(); }

  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs.first(layout_.tensors() + int{layout_.masked}));
    Type type = inputs[0];
    type.dims[2] =
        inputs[layout_.tensors() - 1].dim(2) * layout_.group() - 2 * layout_.packed_key_columns;
    return {type};
  }

  Values gradient(const Backward& b) const override {
    Values inputs = b.node.inputs;
    inputs.push_back(b.dy());
    const bool mask_trains = layout_.masked && b.wanted[layout_.tensors()];
    Values parts = emit<AttentionGradient>(inputs, layout_, mask_trains).outputs();
    if (mask_trains) parts.back() = sum_to(parts.back(), b.x(layout_.tensors()).dims());
    for (int k = 1; k < 3 && layout_.group() > 1; ++k) {
      const Dims& dims = b.x(k).dims();
      const int64_t heads = layout_.options.key_heads;
      const Dims grouped = {dims[0] * dims[1] * heads, layout_.group(), dims[2] / heads};
      parts[k] = reshape(sum(reshape(parts[k], grouped), {1}), dims);
    }
    return parts;
  }

  Kernel prepare(const Signature& signature) const override {
    const kernels::Attention shape = layout_.shape(signature);
    const auto run = [this, shape](const Call& call) {
      kernels::attention(shape, layout_.operands<const float>(call.inputs), layout_.mask(call),
                         call.out(), call.workspace);
    };
    return {run, kernels::attention_scratch(shape), forward_flops(shape)};
  }

 private:
  Layout layout_;
};

/// [queries, keys]: 0 where a query may see a key, else minus infinity.
class CausalMask final : public Op {
 public:
  explicit CausalMask(Dims dims) : dims_(std::move(dims)) {}
  std::string_view name() const override { return "causal_mask"; }
  std::string attributes() const override { return to_string(dims_); }
  std::vector<Type> infer(std::span<const Type> /*inputs*/) const override {
    return {{DType::kF32, dims_}};
  }
  Kernel prepare(const Signature& signature) const override {
    return {[rows = signature.out()[0], keys = signature.out()[1]](const Call& call) {
      std::fill_n(call.out(), rows * keys, -std::numeric_limits<float>::infinity());
      for (int64_t row = 0; row < rows; ++row)
        std::fill_n(call.out() + row * keys, std::min(row + 1, keys), 0.0F);
    }};
  }

 private:
  Dims dims_;
};

void check_heads(const Dim& columns, int64_t heads) {
  if (heads < 1 || columns / heads * heads != columns) {
    throw invalid("attention cannot share ", columns, " columns among ", heads,
                  " heads; use a number of heads that divides them");
  }
}

void check_operands(Value q, Value k, Value v, const AttentionOptions& options,
                    Value positions = {}) {
  const auto [heads, scale, causal, key_heads, window] = options;
  if (key_heads < 1 || heads % key_heads != 0)
    throw invalid("attention cannot share ", key_heads, " heads of keys among ", heads, " heads");
  if (std::min({q.rank(), k.rank(), v.rank()}) < 2 ||
      q.dim(-1) != k.dim(-1) * (heads / key_heads) || k.dim(-2) != v.dim(-2)) {
    throw invalid("attention got the query ", q.dims(), ", the key ", k.dims(), " and the value ",
                  v.dims(), "; the key must be as wide as the query and as long as the value");
  }
  if ((window > 0 || positions) && (!causal || q.dim(-2) != k.dim(-2)))
    throw invalid(
        "attention within a window or a sequence must be causal, with a key for each query");
  if (positions && positions.type() != Type{DType::kI32, {q.dim(-2)}})
    throw invalid("attention got the positions ", positions.type(), "; use one i32 for each query");
  check_heads(q.dim(-1), heads);
  check_heads(v.dim(-1), key_heads);
}

void check_mask(Value mask, const Dims& scores) {
  if (broadcast_dims("attention's mask", mask.dims(), scores) != scores)
    throw invalid("attention got the mask ", mask.dims(), "; it must broadcast to ", scores);
}

/// With the leading axes of `scores` merged into one. Only the keys' axis is always whole.
Value four_axis_mask(Value mask, const Dims& scores) {
  check_mask(mask, scores);
  mask = with_rank(mask, static_cast<int>(scores.size()));
  Dims samples = leading(mask.dims(), 3);
  if (product(samples) != 1) samples.assign(scores.begin(), scores.end() - 3);
  const Dims rest = {mask.dim(-3), mask.dim(-2), scores.back()};
  return reshape(broadcast_to(mask, joined(samples, rest)), joined({product(samples)}, rest));
}

Value attend(const Values& tensors, const Layout& layout, Value mask, Value positions = {}) {
  Dims samples;
  for (const Value x : tensors)
    samples = broadcast_dims("attention", samples, leading(x.dims(), 2));
  Values inputs;
  for (const Value x : tensors) {
    const Dims matrix = {x.dim(-2), x.dim(-1)};
    inputs.push_back(
        reshape(broadcast_to(x, joined(samples, matrix)), joined({product(samples)}, matrix)));
  }
  const Dims scores = {layout.options.heads, tensors.front().dim(-2), tensors.back().dim(-2)};
  if (mask) inputs.push_back(four_axis_mask(mask, joined(samples, scores)));
  if (positions) inputs.push_back(positions);
  const Value y = emit<Attention>(inputs, layout).output();
  return reshape(y, joined(samples, {y.dim(1), y.dim(2)}));
}

Values unpack(Value qkv, int64_t key_columns) {
  return {slice(qkv, -1, 0, key_columns), slice(qkv, -1, key_columns, key_columns),
          slice(qkv, -1, 2 * key_columns, qkv.dim(-1) - 2 * key_columns)};
}

Value masked_softmax(Value scores, Value mask) {
  const Value zero = scalar_like(mask, 0);
  const Value one = scalar_like(mask, 1);
  const Value hidden = equal(mask, scalar_like(mask, -std::numeric_limits<double>::infinity()));
  const Value sees_any = less(zero, sum(where(hidden, zero, one), {-1}));
  return softmax(scores + where(sees_any, mask, zero)) * where(sees_any, one, zero);
}

/// [..., rows, own * width] to [..., heads, rows, width], with each of its `own` heads repeated.
Value split_heads(Value x, const Dim& own, const Dim& heads) {
  const Dims rows = leading(x.dims(), 1);
  const Dim width = x.dim(-1) / own;
  if (own != heads)
    x = broadcast_to(reshape(x, joined(rows, {own, 1, width})),
                     joined(rows, {own, heads / own, width}));
  return move_axis(reshape(x, joined(rows, {heads, width})), -2, -3);
}

/// `mask`, which may be absent, also hiding the keys that lie more than `reach` before their query.
Value within_reach(Value mask, const Dim& length, Value reach) {
  const Value keys = iota(reach.graph(), length);
  const Value far = where(less(keys, reshape(keys - reach, {length, 1})),
                          scalar(reach.graph(), -std::numeric_limits<float>::infinity()),
                          scalar(reach.graph(), 0));
  return mask ? mask + far : far;
}

}  // namespace

Value attention(Value q, Value k, Value v, const AttentionOptions& options, Value mask,
                Value positions) {
  check_operands(q, k, v, options, positions);
  if (q.graph().simplifies())
    return attend({q, k, v}, {options, 0, static_cast<bool>(mask), static_cast<bool>(positions)},
                  mask, positions);
  if (positions) mask = within_reach(mask, q.dim(-2), positions);
  return apply_attention_weights(attention_weights(q, k, options, mask), v, options.key_heads);
}

Value packed_attention(Value qkv, int64_t key_columns, const AttentionOptions& options,
                       Value mask) {
  const Values x = unpack(qkv, key_columns);
  if (!qkv.graph().simplifies()) return attention(x[0], x[1], x[2], options, mask);
  check_operands(x[0], x[1], x[2], options);
  return attend({qkv}, {options, key_columns, static_cast<bool>(mask)}, mask);
}

Value attention_weights(Value q, Value k, const AttentionOptions& options, Value mask) {
  check_operands(q, k, k, options);
  const Value scores = matmul(split_heads(q, options.heads, options.heads),
                              split_heads(k, options.key_heads, options.heads), false, true) *
                       options.scale;
  if (mask) check_mask(mask, scores.dims());
  if (options.causal) {
    const auto op = std::make_shared<CausalMask>(Dims{q.dim(-2), k.dim(-2)});
    const Value causal = q.graph().add(op, {}).output();
    mask = mask ? mask + causal : causal;
  }
  if (options.window > 0)
    mask = within_reach(mask, q.dim(-2), scalar(q.graph(), options.window - 1, DType::kI32));
  return mask ? masked_softmax(scores, with_rank(mask, 1)) : softmax(scores);
}

Value apply_attention_weights(Value weights, Value v, int64_t key_heads) {
  const Dim& heads = weights.dim(-3);
  const Value y =
      move_axis(matmul(weights, split_heads(v, key_heads > 0 ? key_heads : heads, heads)), -3, -2);
  return reshape(y, joined(leading(y.dims(), 2), {heads * y.dim(-1)}));
}

bool is_causal_mask(Value y) { return y.made_by<CausalMask>() != nullptr; }

}  // namespace nntrainer
