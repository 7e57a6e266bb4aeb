#pragma once

#include <cstdint>

#include "kernels/convolution/common/indirect_product.h"

namespace nntrainer::kernels {

// An interleaved tensor holds as many images as a vector has lanes: each element is a vector with
// that element of every image. Offsets and steps count elements.

/// Interleaves `count` floats of each of `images` images, which are `image_step` apart. The lanes
/// of missing images are zero.
void interleave(const float* from, int64_t image_step, int64_t images, int64_t count, float* to);
void deinterleave(const float* from, int64_t count, float* to, int64_t image_step, int64_t images);

// These take any width, and have no epilogue.
/// c = a b, where a and c are interleaved.
void multiply_interleaved(const IndirectProduct& product);
/// c += a b lane by lane, where all three are interleaved.
void accumulate_interleaved(const IndirectProduct& product);

/// Applies `epilogue`, whose addend is interleaved, to `count` elements that are whole pixels.
void finish_interleaved(const Epilogue& epilogue, int64_t channels, int64_t count, float* sums);
/// Adds up the lanes of each of `count` elements.
void sum_interleaved(const float* from, int64_t count, float* to);

}  // namespace nntrainer::kernels
