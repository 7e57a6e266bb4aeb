// The two tiles for an instruction that takes one side as unsigned, `add_mixed`. Whichever side
// holds its codes plus 128, the sums are corrected by those of the other. Rows that are rounded as
// they come have their sums at hand, and rows that come as bytes do not.

namespace int8 {
HWY_INLINE Sums add_dots(Sums sums, Words weights, Words x) { return add_mixed(sums, weights, x); }
#include "kernels/tiles/tile-inl.h"
}  // namespace int8

namespace bytes {
HWY_INLINE Sums add_dots(Sums sums, Words weights, Words x) { return add_mixed(sums, x, weights); }
#include "kernels/tiles/tile-inl.h"
}  // namespace bytes
