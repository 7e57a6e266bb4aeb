#pragma once

#include <span>

#include "compiler/plan/plan.h"

namespace nntrainer {

/// Gives each computed value and each kernel's scratch a buffer with a lifetime. With `in_place`,
/// an output takes over the buffer of an input that dies at its step, if the op allows.
void assign_buffers(Plan& plan, bool in_place);

/// Sets offsets so that buffers that live together do not overlap. Returns the bytes spanned.
int64_t place_buffers(std::span<Buffer> buffers);

/// The bytes from one thread's scratch to the next.
inline int64_t thread_stride(const kernels::ScratchSize& scratch) {
  return round_up(scratch.per_thread, kAlignment);
}

inline int64_t scratch_bytes(const kernels::ScratchSize& scratch, int threads) {
  return round_up(scratch.shared, kAlignment) + threads * thread_stride(scratch);
}

}  // namespace nntrainer
