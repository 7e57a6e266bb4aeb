#include "language/graph/cached_attention.h"

#include "graph/op.h"
#include "kernels/matrix/gemm.h"
#include "kernels/reduction/softmax.h"

namespace nntrainer::language {
namespace {

using kernels::MatrixView;

constexpr int64_t kBlockRows = 48;

/// Queries that share a head of the keys: one token's in several heads, or several tokens' in one.
struct Block {
  int64_t head;
  int64_t first_token;
  int64_t rows;
  bool is_one_token;

  int64_t token(int64_t row) const { return is_one_token ? first_token : first_token + row; }
};

/// Inputs: q, k, v, the positions, and the cached keys and values.
class CachedAttention final : public Op {
 public:
  CachedAttention(int64_t layer, const AttentionOptions& options)
      : layer_(layer), options_(options) {}
  std::string_view name() const override { return "cached_attention"; }
  std::string attributes() const override { return cat(layer_); }
  std::vector<Type> infer(std::span<const Type> inputs) const override { return {inputs[0]}; }

  Kernel prepare(const Signature& signature) const override {
    const int64_t tokens = signature.out()[0];
    const int64_t width = signature.out()[1] / options_.heads;
    const int64_t keys = signature.in(4)[2] + tokens;
    const int64_t rows = tokens == 1 ? group() : std::min(tokens, kBlockRows);
    const int64_t score_floats = round_up(rows * keys, 16);
    const int64_t blocks = ceil_div(tokens, kBlockRows);
    const auto run = [=, this](const Call& call) {
      const int64_t tasks = tokens == 1 ? options_.key_heads : options_.heads * blocks;
      call.workspace.pool.for_each(tasks, [&](int64_t task, int thread) {
        const int64_t first = task % blocks * kBlockRows;
        const Block block =
            tokens == 1 ? Block{task * group(), 0, group(), true}
                        : Block{task / blocks, first, std::min(kBlockRows, tokens - first), false};
        attend(call, block, call.workspace.local(thread),
               call.workspace.local(thread) + score_floats);
      });
    };
    const int64_t product_floats = std::max(kernels::gemm_scratch_floats(rows, keys, width),
                                            kernels::gemm_scratch_floats(rows, width, keys));
    return {run,
            {0, kernels::float_bytes(score_floats + product_floats)},
            2 * signature.out().count() * keys};
  }

 private:
  int64_t group() const { return options_.heads / options_.key_heads; }

  /// A row of `scores` has the cached keys from the first that the block sees, and then the new
  /// ones.
  void attend(const Call& call, const Block& block, float* scores, float* scratch) const {
    const int64_t columns = call.inputs[0].shape()[1];
    const int64_t key_columns = call.inputs[1].shape()[1];
    const int64_t capacity = call.inputs[4].shape()[2];
    const int64_t width = columns / options_.heads;
    const int64_t key_column = block.head / group() * width;
    const int64_t past = std::clamp<int64_t>(*call.in<int32_t>(3), 0, capacity);
    const auto earliest = [&](int64_t row) {
      return options_.window > 0
                 ? std::max<int64_t>(past + block.token(row) + 1 - options_.window, 0)
                 : 0;
    };
    const int64_t first = std::min(earliest(0), past);
    const int64_t cached = past - first;
    const int64_t fresh = block.token(block.rows - 1) + 1;
    const int64_t keys = cached + fresh;
    const int64_t start = block.first_token * columns + block.head * width;
    const int64_t stride = block.is_one_token ? width : columns;

    const MatrixView q{call.in(0) + start, stride, 1};
    const MatrixView old_keys{call.in(4) + (layer_ * key_columns + key_column) * capacity + first,
                              capacity, 1};
    if (cached > 0) kernels::gemm({block.rows, cached, width, q, old_keys, scores, keys}, scratch);
    kernels::gemm({block.rows,
                   fresh,
                   width,
                   q,
                   {call.in(1) + key_column, 1, key_columns},
                   scores + cached,
                   keys},
                  scratch);
    for (int64_t row = 0; row < block.rows; ++row) {
      float* seen = std::fill_n(scores + row * keys, earliest(row) - first, 0.0F);
      float* unseen = scores + row * keys + cached + block.token(row) + 1;
      kernels::softmax(seen, seen, unseen - seen, static_cast<float>(options_.scale));
      std::fill(unseen, scores + (row + 1) * keys, 0.0F);
    }
    float* y = call.out() + start;
    const MatrixView old_values{call.in(5) + (layer_ * capacity + first) * key_columns + key_column,
                                key_columns, 1};
    if (cached > 0)
      kernels::gemm({block.rows, width, cached, {scores, keys, 1}, old_values, y, stride}, scratch);
    kernels::gemm({block.rows,
                   width,
                   fresh,
                   {scores + cached, keys, 1},
                   {call.in(2) + key_column, key_columns, 1},
                   y,
                   stride,
                   cached > 0},
                  scratch);
  }

  int64_t layer_;
  AttentionOptions options_;
};

}  // namespace

Value cached_attention(Value q, Value k, Value v, Value positions, const CacheValues& cache,
                       int64_t layer, const AttentionOptions& options) {
  return emit<CachedAttention>({q, k, v, positions, cache.keys, cache.values}, layer, options)
      .output();
}

}  // namespace nntrainer::language
