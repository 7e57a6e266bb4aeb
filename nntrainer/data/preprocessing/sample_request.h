#pragma once

#include "data/preprocessing/preprocessing.h"

namespace nntrainer {

/// What a model wants of a file. Records, tables and images cannot be read without knowing that.
struct SampleRequest {
  SampleLayout layout;
  Preprocessing preprocessing{};
  bool labelled = true;

  /// The input columns of a table's row, or `kUnknown`.
  int64_t row_inputs() const;
};

}  // namespace nntrainer
