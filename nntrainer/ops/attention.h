#pragma once

#include <optional>

#include "graph/graph.h"

namespace nntrainer {

struct AttentionOptions {
  int64_t heads = 1;  // head j owns the j-th block of columns of q, k, v and the result
  double scale = 1;
  bool causal = false;  // query i sees keys 0 to i
  /// The heads of k and v, if fewer. Each then serves as many consecutive heads of q as the others.
  int64_t key_heads = heads;
  /// If above 0, a causal query sees only so many keys, its own included.
  int64_t window = 0;
};

/// softmax(scale * q k^T + mask) v for each head, without ever holding all the weights.
///
/// q is [..., Tq, heads * dk], k is [..., Tk, heads * dk] and v is [..., Tk, heads * dv], where the
/// leading axes broadcast. `mask` is absent or broadcasts to [..., heads, Tq, Tk].
/// The result is [..., Tq, heads * dv]. As in PyTorch, it is 0 for a query whose mask is minus
/// infinity for every key.
///
/// `positions` is absent or [Tq] of i32, for causal sequences that lie end to end. It restarts from
/// 0 with each, and no query sees the keys of another.
Value attention(Value q, Value k, Value v, const AttentionOptions& options, Value mask = {},
                Value positions = {});

/// The same for q, k and v side by side in the last axis. q and k have `key_columns` each.
Value packed_attention(Value qkv, int64_t key_columns, const AttentionOptions& options,
                       Value mask = {});

// Attention in two halves made of plain ops, for those who need the weights in between.

/// [..., heads, Tq, Tk]
Value attention_weights(Value q, Value k, const AttentionOptions& options, Value mask = {});
/// `key_heads` is 0 if v has as many heads as the weights.
Value apply_attention_weights(Value weights, Value v, int64_t key_heads = 0);

/// Whether `y` is what `attention_weights` adds to causal scores: [Tq, Tk], 0 or minus infinity.
bool is_causal_mask(Value y);

}  // namespace nntrainer
