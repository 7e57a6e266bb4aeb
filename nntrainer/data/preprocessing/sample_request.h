#pragma once

#include <limits>

#include "data/preprocessing/preprocessing.h"

namespace nntrainer {

/// What a model wants of a file. Records, tables and images cannot be read without knowing that.
struct SampleRequest {
  SampleLayout layout;
  Preprocessing preprocessing{};
  bool labelled = true;
  /// The most bytes that a reader may hold at once to decode a file, beyond its fixed buffers.
  int64_t memory_limit = std::numeric_limits<int64_t>::max();

  /// The input columns of a table's row, or `kUnknown`.
  int64_t row_inputs() const;
};

}  // namespace nntrainer
