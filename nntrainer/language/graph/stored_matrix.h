#pragma once

#include "graph/graph.h"
#include "kernels/matrix/blocks.h"

namespace nntrainer::language {

// `stored` has rows as a file stores them. Neither result has a gradient.

/// The float32 matrix, which products read without its ever existing whole.
Value stored_matrix(Value stored, const kernels::BlockFormat& format);
/// The same for any number of rows, which do come to exist.
Value decoded_rows(Value stored, const kernels::BlockFormat& format);

}  // namespace nntrainer::language
