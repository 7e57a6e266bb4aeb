#pragma once

#include <cstddef>
#include <span>

#include "base/shape.h"
#include "base/system/thread_pool.h"
#include "kernels/elementwise/formula.h"

namespace nntrainer::kernels {

/// Strided elements of the type that a formula gives them.
struct ElementView {
  std::byte* data;
  const Shape* shape;
  const Strides* strides;
};

/// Computes `formula` for each element of `out`, to whose shape the inputs broadcast as in NumPy.
///
/// The elements are cut into blocks, and all the terms run on one block before the next, so what
/// passes between them stays in the first-level cache and nothing is allocated. Each element's
/// result depends on its operands alone: not on layout, on threads, or on how terms are grouped.
///
/// An input may be exactly `out`, but must not overlap it otherwise. If `formula.can_fail()`, this
/// may throw with `out` half written; an `out` with null data only finds out whether it would.
/// Without a pool, it runs on the calling thread.
void evaluate(const Formula& formula, std::span<const ElementView> inputs, const ElementView& out,
              ThreadPool* pool = nullptr);

}  // namespace nntrainer::kernels
