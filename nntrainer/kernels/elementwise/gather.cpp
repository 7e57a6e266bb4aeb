#include "kernels/elementwise/gather.h"

#include <algorithm>
#include <cstring>

namespace nntrainer::kernels {
namespace {

constexpr int64_t kElementsPerTask = 32768;

template <typename T>
int64_t resolve(const Gathering& shape, const T* indices, bool wrap, int64_t* positions) {
  const auto extent = static_cast<double>(shape.extent);
  const int64_t count = shape.index_count();
  for (int64_t i = 0; i < count; ++i) {
    const auto index = static_cast<double>(indices[i]);
    const bool in_range = index >= (wrap ? -extent : 0) && index < extent;  // false for NaN
    if (!in_range) return i;
    const auto whole = static_cast<int64_t>(index);
    positions[i] = whole < 0 ? whole + shape.extent : whole;
  }
  return count;
}

int64_t rows_per_task(int64_t row_length) {
  return std::max<int64_t>(1, kElementsPerTask / std::max<int64_t>(1, row_length));
}

}  // namespace

int64_t resolve_indices(const Gathering& shape, const void* indices, DType dtype, bool wrap,
                        int64_t* positions) {
  if (dtype == DType::kF32)
    return resolve(shape, static_cast<const float*>(indices), wrap, positions);
  if (dtype == DType::kI32)
    return resolve(shape, static_cast<const int32_t*>(indices), wrap, positions);
  return resolve(shape, static_cast<const int64_t*>(indices), wrap, positions);
}

void gather(const Gathering& shape, const int64_t* positions, int64_t element_bytes,
            const std::byte* table, std::byte* picked, ThreadPool& pool) {
  const int64_t row_bytes = shape.inner * element_bytes;
  const auto copy_rows = [&](int64_t row, int64_t end, int /*thread*/) {
    for (; row < end; ++row) {
      const std::byte* from = table + row / shape.picks * shape.extent * row_bytes;
      std::byte* to = picked + row * row_bytes;
      if (!shape.per_element) {
        std::memcpy(to, from + positions[row % shape.picks] * row_bytes, row_bytes);
        continue;
      }
      for (int64_t i = 0; i < shape.inner; ++i) {
        const int64_t offset = i * element_bytes;
        std::memcpy(to + offset, from + positions[row * shape.inner + i] * row_bytes + offset,
                    element_bytes);
      }
    }
  };
  pool.for_ranges(shape.outer * shape.picks, rows_per_task(shape.inner), copy_rows);
}

void scatter_add(const Gathering& shape, const int64_t* positions, const float* picked,
                 float* table, ThreadPool& pool) {
  const int64_t inner = shape.inner;
  pool.for_ranges(shape.outer * shape.extent * inner, kElementsPerTask,
                  [&](int64_t i, int64_t end, int) { std::fill(table + i, table + end, 0.0F); });
  // Picks may collide, so one task takes all those of a block.
  const auto add_blocks = [&](int64_t first, int64_t end, int /*thread*/) {
    for (int64_t row = first * shape.picks; row < end * shape.picks; ++row) {
      float* block = table + row / shape.picks * shape.extent * inner;
      const float* from = picked + row * inner;
      if (shape.per_element) {
        for (int64_t i = 0; i < inner; ++i)
          block[positions[row * inner + i] * inner + i] += from[i];
      } else {
        float* to = block + positions[row % shape.picks] * inner;
        for (int64_t i = 0; i < inner; ++i) to[i] += from[i];
      }
    }
  };
  pool.for_ranges(shape.outer, rows_per_task(shape.picks * inner), add_blocks);
}

}  // namespace nntrainer::kernels
