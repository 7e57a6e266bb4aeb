#pragma once

#include "kernels/bf16/steps.h"
#include "kernels/matrix/gemm.h"

namespace nntrainer::kernels {

/// Both factors are rounded to bf16 as they are packed. A sum is taken in blocks that depend on k
/// alone, so no bit of c depends on how it is cut, or on whether b was packed ahead.
extern const NarrowProducts kBf16Products;

/// The steps that those use.
const Bf16Steps& bf16_steps();

}  // namespace nntrainer::kernels
