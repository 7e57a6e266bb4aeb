#pragma once

#include "import/source/excerpt.h"
#include "layers/layer.h"

namespace nntrainer {

/// The excerpt's tensor of that name. Floats become a parameter, which trains if the excerpt says
/// so and whose storage is `transpose(tensor, layout)`; the rest become constants.
Value stored_value(Scope& scope, const Excerpt& excerpt, const std::string& name,
                   std::optional<Role> role = {}, const Axes& layout = {});

/// Its bytes as they are, such as the codes of a quantised matrix, in a parameter that never
/// trains.
Value stored_bytes(Scope& scope, const Excerpt& excerpt, const std::string& name);

/// `y` is the product of `x` that `node` computes. Adds an adapter's term if the node has one.
Value with_adapter(Scope& scope, const Excerpt& excerpt, const FileNode& node, Value x, Value y);

}  // namespace nntrainer
