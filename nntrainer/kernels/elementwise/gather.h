#pragma once

#include <cstdint>

#include "base/dtype.h"
#include "kernels/operands/workspace.h"

namespace nntrainer::kernels {

/// A table [outer, extent, inner] and what is picked from it, [outer, picks, inner].
struct Gathering {
  int64_t outer, extent, picks, inner;
  bool per_element;  // an index for each picked element, rather than one for each of `picks`

  int64_t index_count() const { return per_element ? outer * picks * inner : picks; }
};

/// Turns f32, i32 or i64 indices into positions in [0, extent). Floats are truncated, and with
/// `wrap` a negative index counts from the end. Returns how many were in range before one was not.
int64_t resolve_indices(const Gathering& shape, const void* indices, DType dtype, bool wrap,
                        int64_t* positions);

void gather(const Gathering& shape, const int64_t* positions, int64_t element_bytes,
            const std::byte* table, std::byte* picked, ThreadPool& pool);

/// Sets `table` to zeros plus each picked element at its position, added in their order.
void scatter_add(const Gathering& shape, const int64_t* positions, const float* picked,
                 float* table, ThreadPool& pool);

}  // namespace nntrainer::kernels
