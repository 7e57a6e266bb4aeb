#pragma once

#include <string_view>

#include "graph/graph.h"

namespace nntrainer {

/// Space separated, for `Key::choices`.
std::string_view activation_names();

/// `name` is one of `activation_names`.
Value activate(std::string_view name, Value x);

}  // namespace nntrainer
