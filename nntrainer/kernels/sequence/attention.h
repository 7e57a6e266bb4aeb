#pragma once

#include <cstdint>

#include "kernels/operands/workspace.h"

namespace nntrainer::kernels {

struct NarrowProducts;

/// softmax(scale * q k^T + mask) v, for each head of each sample.
///
/// Queries are taken a block at a time against all the keys that they may see, so the weights exist
/// only in scratch. The backward pass works them out again from q and k.
struct Attention {
  int64_t samples, heads;
  int64_t queries, keys;
  int64_t key_width, value_width;  // of one head
  float scale;
  bool causal;  // query i sees keys 0 to i
  int64_t block_rows;
  int64_t key_heads = heads;  // each serves that many consecutive heads of the queries
  int64_t window = 0;         // if above 0, a causal query sees only so many keys, its own included
  const NarrowProducts* narrow = nullptr;  // as in Gemm; only where it is not causal
};

/// The rows of all samples in turn. In each row the heads lie side by side.
template <typename Float>
struct HeadRows {
  Float* data;
  int64_t stride;
};

template <typename Float>
struct QueryKeyValue {
  HeadRows<Float> q, k, v;
};

/// Rows of `keys` floats. A stride of 0 repeats them.
struct AttentionMask {
  const float* data = nullptr;  // null for no mask
  int64_t sample_stride = 0, head_stride = 0, row_stride = 0;
  /// If not null, for each causal query of a sample: how many keys before its own it may see.
  const int32_t* positions = nullptr;
};

ScratchSize attention_scratch(const Attention& shape);
/// `y` has dense rows.
void attention(const Attention& shape, const QueryKeyValue<const float>& x,
               const AttentionMask& mask, float* y, const Workspace& workspace);

ScratchSize attention_gradient_scratch(const Attention& shape);
/// The gradients of k and v have a head for each of the queries', which the caller sums.
/// `dx` may be `x` where they have one shape. `dmask` is null or [samples, heads, queries, keys].
void attention_gradient(const Attention& shape, const QueryKeyValue<const float>& x,
                        const AttentionMask& mask, const float* dy, const QueryKeyValue<float>& dx,
                        float* dmask, const Workspace& workspace);

}  // namespace nntrainer::kernels
