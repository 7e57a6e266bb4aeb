#pragma once

#include <functional>

#include "base/system/file.h"
#include "tensor/tensor.h"

namespace nntrainer {

/// The most that goes through a buffer at once.
inline constexpr int64_t kStreamBytes = 256 << 10;

using ByteSink = std::function<void(const void* bytes, int64_t count)>;
using ByteSource = std::function<void(void* bytes, int64_t count)>;

// Both go through a view with any strides in row-major order, in whole elements.
void write_elements(const Tensor& view, const ByteSink& sink);
void read_elements(const Tensor& view, const ByteSource& source);

void stream_spool(const Spool& spool, int64_t offset, int64_t count, const ByteSink& sink);

}  // namespace nntrainer
