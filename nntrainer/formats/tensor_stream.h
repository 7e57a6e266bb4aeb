#pragma once

#include <functional>

#include "base/system/file.h"
#include "tensor/tensor.h"

namespace nntrainer {

/// The most that goes through a buffer at once.
inline constexpr int64_t kStreamBytes = 128 << 10;

using ByteSink = std::function<void(const void* bytes, int64_t count)>;

/// Views of at most `kStreamBytes` that cover a view with any strides, in row-major order.
std::vector<Tensor> pieces_of(const Tensor& view);
/// Hands over those pieces.
void write_elements(const Tensor& view, const ByteSink& sink);

void stream_spool(const Spool& spool, int64_t offset, int64_t count, const ByteSink& sink);

}  // namespace nntrainer
