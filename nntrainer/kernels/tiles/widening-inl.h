// A tile for bf16 without its instructions, for the vector types `Words` and `Sums`. A bf16 is the
// upper half of a float32, in which the product of two is exact.

[[gnu::always_inline]] inline Sums add_dots(Sums sums, Words weights, Words x) {
  constexpr int32_t kUpperHalf = -0x10000;
  sums = multiply_add(reinterpret_cast<Sums>(weights & kUpperHalf),
                      reinterpret_cast<Sums>(x & kUpperHalf), sums);
  return multiply_add(reinterpret_cast<Sums>(weights << 16), reinterpret_cast<Sums>(x << 16), sums);
}

#include "kernels/tiles/tile-inl.h"
