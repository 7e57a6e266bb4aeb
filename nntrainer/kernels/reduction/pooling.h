#pragma once

#include <cstdint>

#include "kernels/operands/clamp.h"
#include "kernels/operands/window.h"
#include "kernels/operands/workspace.h"

namespace nntrainer::kernels {

// Images are N:H:W:C. Padding is never read, and each window has a cell of the image.

/// Windows with more taps than this record their choices as int32, others as one byte.
inline constexpr int64_t kMaxByteTaps = 255;

/// y = clamp(maximum), or NaN if the window has one. `choice`, if given, gets for each element of y
/// the tap of its first maximum, or all ones where the clamp stops the gradient.
void max_pool(const WindowedImages& images, const Clamp& clamp, const float* x, float* y,
              void* choice, ThreadPool& pool);
void max_pool_gradient(const WindowedImages& images, const float* dy, const void* choice, float* dx,
                       ThreadPool& pool);

/// An average divides by the number of its window's taps that fall on these rows and columns.
/// They may reach into the padding, which has negative positions before the image.
struct CountedCells {
  Interval rows, columns;
};

void average_pool(const WindowedImages& images, const CountedCells& counted, const float* x,
                  float* y, ThreadPool& pool);
void average_pool_gradient(const WindowedImages& images, const CountedCells& counted,
                           const float* dy, float* dx, ThreadPool& pool);

}  // namespace nntrainer::kernels
