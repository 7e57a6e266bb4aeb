#pragma once

#include "kernels/matrix/gemm_tiles.h"

namespace nntrainer::kernels {

// How one thread cuts a product into blocks that fit the caches, between gemm.h and gemm_tiles.h.

/// A block of b is packed to stay in a second-level cache of 512 KiB while the rows of a go past.
inline constexpr int64_t kBlockDepth = 352;
inline constexpr int64_t kBlockColumns = 256;

struct Blocking {
  enum class Form {
    kPacked,
    kPrefetched,       // and the next block of b is fetched meanwhile
    kPackedInPassing,  // and the first strip of a does the packing
    kStreamed,         // b is read where it lies
    kSwapped,          // the transposed product, which packs a and reads b where it lies
  };
  Form form;
  int64_t depth;
  int64_t columns;
};

/// This decides the order of additions, so threads that share a product must share its blocking.
Blocking choose_blocking(const Gemm& whole);
void multiply_in_blocks(const Gemm& product, const Blocking& blocking, float* scratch);
/// Multiplies by panels that are already in the cache, while prefetching `next` if there is any.
void multiply_cached(const Gemm& product, const Panels& panels, std::span<const float> next);

}  // namespace nntrainer::kernels
