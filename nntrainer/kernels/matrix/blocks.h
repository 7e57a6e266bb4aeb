#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace nntrainer::kernels {

/// How a row of weights is stored, with GGUF's numbers.
enum class BlockType : uint32_t {
  kF32 = 0,
  kF16 = 1,
  kQ4_0 = 2,
  kQ4_1 = 3,
  kQ5_0 = 6,
  kQ5_1 = 7,
  kQ8_0 = 8,
  kQ4_K = 12,
  kQ5_K = 13,
  kQ6_K = 14,
  kBF16 = 30,
};

struct BlockFormat {
  BlockType type;
  int64_t elements, bytes;  // of one block

  int64_t row_bytes(int64_t columns) const { return columns / elements * bytes; }
};

/// Null for a type that is not listed above.
const BlockFormat* block_format(BlockType type);

/// Writes `count` elements of a row, from element `first` on. Unless the type is a float, both are
/// multiples of 32.
void decode_blocks(const BlockFormat& format, const std::byte* row, int64_t first, int64_t count,
                   float* to);

}  // namespace nntrainer::kernels
