#pragma once

#include <optional>

#include "base/system/file.h"
#include "graph/op.h"

namespace nntrainer {

/// A frozen tensor that can be read from its file whenever it is needed.
struct FileTensor {
  BoundType type;
  /// Fills a contiguous tensor of that type.
  std::function<void(const Tensor&)> read;
  /// Set if the bytes lie in it as they are used, from `offset` on. Rows can then be read alone.
  std::optional<InputFile> file{};
  int64_t offset = 0;
};

/// All of it. `name` tells it from others.
Value read_tensor(Graph& graph, const std::string& name, std::shared_ptr<const FileTensor> tensor);
/// If `y` is a slice along axis 0 of `whole`, which is such a read: a read of those rows alone,
/// where the file allows that. Else absent.
Value read_slice(Value whole, Value y);
/// If `op` looks up rows of `whole` likewise: an op that reads those rows, given the indices alone.
std::shared_ptr<const Op> read_lookup(Value whole, const Op& op);

}  // namespace nntrainer
