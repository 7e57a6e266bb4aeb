#pragma once

#include "compiler/plan/schedule.h"

namespace nntrainer {

/// Where a packed 1 by 1 convolution widens an image past the cache, and only a depthwise one reads
/// that, the two take turns on a band of rows, so the wide image never exists. It changes no bits.
void join_in_bands(Schedule& schedule);

}  // namespace nntrainer
