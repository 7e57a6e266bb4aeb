#pragma once

#include <cstddef>
#include <cstdint>

#include "base/system/thread_pool.h"

namespace nntrainer::kernels {

/// Bytes of scratch that a kernel needs. It depends on shapes and the instruction set alone.
struct ScratchSize {
  int64_t shared = 0;
  int64_t per_thread = 0;
};

constexpr int64_t float_bytes(int64_t count) { return count * int64_t{sizeof(float)}; }

/// What a kernel may use besides its operands, since it never allocates.
/// Each scratch block is aligned to 64 bytes and holds garbage on entry.
struct Workspace {
  ThreadPool& pool;
  std::byte* shared_scratch = nullptr;
  std::byte* thread_scratch = nullptr;
  int64_t thread_stride = 0;

  template <typename T = float>
  T* shared() const {
    return reinterpret_cast<T*>(shared_scratch);
  }
  template <typename T = float>
  T* local(int thread) const {
    return reinterpret_cast<T*>(thread_scratch + thread * thread_stride);
  }
};

}  // namespace nntrainer::kernels
