#pragma once

#include <map>
#include <string>

#include "tensor/tensor.h"

namespace nntrainer {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

using TensorMap = std::map<std::string, Tensor>;

/// Replaces `path` atomically with a safetensors file. Each tensor keeps its type, shape and bits.
void save_tensors(const std::string& path, const TensorMap& tensors);

/// Throws if the file is damaged, or holds a type that tensors lack.
TensorMap load_tensors(const std::string& path);

}  // namespace nntrainer
