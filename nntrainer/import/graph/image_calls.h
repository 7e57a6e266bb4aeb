#pragma once

#include "ops/convolution.h"
#include "ops/pooling.h"

namespace nntrainer {

/// The `extra` of the transposed convolution that gave `y`.
inline std::array<int64_t, 2> extra_cells(Value y, const ConvolutionCall& call) {
  const auto extra = [&](int axis, const WindowAxis& along) {
    return (y.dim(axis) - (call.x.dim(axis) - 1) * along.stride - along.reach() + along.before +
            along.after)
        .value();
  };
  return {extra(1, call.window.rows), extra(2, call.window.columns)};
}

inline bool counts_padding(const PoolingCall& call) {
  const Window& w = call.counted;
  return call.method == PoolingCall::Method::kAverage &&
         w.rows.before + w.rows.after + w.columns.before + w.columns.after > 0;
}

}  // namespace nntrainer
