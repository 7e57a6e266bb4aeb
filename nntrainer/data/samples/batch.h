#pragma once

#include <vector>

#include "tensor/tensor.h"

namespace nntrainer {

enum class Columns : uint8_t { kInputs, kLabels };

/// Contiguous tensors in the order of a network's ports, with the samples along axis 0.
struct Batch {
  std::vector<Tensor> inputs;
  std::vector<Tensor> labels{};  // not needed to predict
  /// The fields, counting the inputs first, whose uint64 tensors hold the bits of doubles. Only a
  /// dataset takes those.
  std::vector<size_t> doubles{};
};

}  // namespace nntrainer
