#pragma once

#include "ops/attention.h"

namespace nntrainer::language {

/// The keys and values of the tokens that have been read, in every layer.
struct CacheValues {
  Value keys;    // [layers, key columns, capacity], so that one query's scores are a plain product
  Value values;  // [layers, capacity, key columns]
};

/// Causal attention of new tokens, as rows of q, k and v, to each other and to the first
/// `positions[0]` tokens of the cache. It has no gradient.
Value cached_attention(Value q, Value k, Value v, Value positions, const CacheValues& cache,
                       int64_t layer, const AttentionOptions& options);

}  // namespace nntrainer::language
