#pragma once

#include "import/backbone/imported.h"
#include "import/source/excerpt.h"
#include "layers/layer.h"

namespace nntrainer {

/// Marks the inputs that surely tell tokens from padding.
void mark_masks(Scope& scope, const Imported& graph);

/// What the key `pool` makes of batch:tokens:features, without the padding. Throws if the graph
/// leaves a doubt about which tokens that is, and the key `mask` does not settle it.
Value pool_tokens(Scope& scope, const Excerpt& excerpt, const Imported& graph, Value tokens);

}  // namespace nntrainer
