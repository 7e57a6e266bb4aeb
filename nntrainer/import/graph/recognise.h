#pragma once

#include "graph/graph.h"

namespace nntrainer {

/// `attention` for q, k and v of the shape [batch, heads, positions, width], like the result. k and
/// v may have fewer heads.
Value attention_by_head(Value q, Value k, Value v, Value mask, double scale, bool causal = false);

/// Exporters spell biases, GELU, layer norm and attention in small operators. Gives `roots` with
/// each of those as one op again, which is faster and keeps less for the backward pass.
Values recognise_composites(const Values& roots);

/// Gives `roots` with each x W + s x A B, where W, A and B are weights, as x (W + s A B).
Values merge_adapters(const Values& roots);

}  // namespace nntrainer
