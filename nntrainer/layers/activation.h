#pragma once

#include <string_view>

#include "graph/graph.h"

namespace nntrainer {

/// Space separated, for `Key::choices`.
std::string_view activation_names();

/// `name` is one of `activation_names`.
Value activate(std::string_view name, Value x);

/// What the last step of `y` applied "softmax" or "sigmoid" to, in the shape of `y`. Absent if its
/// last step is something else.
Value logits_of(std::string_view activation, Value y);

}  // namespace nntrainer
