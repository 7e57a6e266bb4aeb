#include "ops/elementwise/clamp.h"

#include <cmath>

#include "base/text.h"
#include "ops/elementwise.h"

namespace nntrainer {

std::optional<kernels::Clamp> clamp_of(Value y) {
  const Node& node = y.node();
  const auto function = elementwise_function(*node.op);
  if (y.dtype() != DType::kF32) return std::nullopt;
  if (function == kernels::Function::kRelu) return kernels::Clamp{.low = 0};
  if (function != kernels::Function::kClamp || node.inputs[0].type() != y.type()) {
    return std::nullopt;
  }
  const auto low = scalar_of(node.inputs[1]);
  const auto high = scalar_of(node.inputs[2]);
  if (!low || !high) return std::nullopt;
  return kernels::Clamp{static_cast<float>(*low), static_cast<float>(*high)};
}

Value through_clamp(Value dy, Value y, const kernels::Clamp& clamp) {
  const Value zero = scalar_like(dy, 0);
  if (std::isfinite(clamp.high)) dy = where(less(y, scalar_like(y, clamp.high)), dy, zero);
  if (std::isfinite(clamp.low)) dy = where(less(scalar_like(y, clamp.low), y), dy, zero);
  return dy;
}

std::string clamp_attributes(const kernels::Clamp& clamp) {
  return cat(clamp.low, " ", clamp.high, " ", int{clamp.is_swish});
}

}  // namespace nntrainer
