#pragma once

#include "import/source/excerpt.h"

namespace nntrainer {

/// Fills in which of the excerpt's tensors train and which of its nodes get an adapter.
void choose_what_trains(Excerpt& excerpt, const Properties& keys);

}  // namespace nntrainer
