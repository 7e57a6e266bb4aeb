#pragma once

#include <ctime>

#include "text/jinja/syntax.h"

namespace nntrainer::jinja {

/// What transformers' Jinja would give. The template's own text has the mark 0, and that of the
/// `variables` keeps its marks. The work is limited, in proportion to their size. `now` is the time
/// for `strftime_now`.
MarkedText render(const Node& root, const Datum& variables, std::time_t now);

}  // namespace nntrainer::jinja
