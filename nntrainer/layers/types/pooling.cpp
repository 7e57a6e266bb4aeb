#include "ops/pooling.h"

#include <cmath>
#include "layers/layer.h"
#include "layers/steps.h"
#include "layers/types/padding.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

Window window_of(const Scope& scope, Value x, const std::array<int64_t, 2>& size) {
  const auto stride = scope.pair("stride");
  return with_padding(scope, {{size[0], stride[0]}, {size[1], stride[1]}}, x.dim(2), x.dim(3));
}

void check_global(const Scope& scope, Value x) {
  if (scope.pair("stride") != std::array<int64_t, 2>{1, 1}) {
    throw scope.error("stride", "does not suit global pooling; remove it");
  }
  if (window_of(scope, x, {1, 1}) != Window{}) {
    throw scope.error("padding", "does not suit global pooling; remove it");
  }
}

Value pool_globally(Scope& scope, Value x) {
  check_global(scope, x);
  const Steps& steps = scope.steps();
  if (scope.word("pooling") == "global_max")
    return channels_first(global_max_pool(channels_last(steps.fill(x, -HUGE_VAL))));
  if (!steps.pads(x)) return channels_first(global_average_pool(channels_last(x)));
  return sum(steps.fill(x, 0), {2, 3}) / steps.elements(slice(x, 1, 0, 1));
}

Values pool(Scope& scope) {
  const Value x = scope.input();
  const std::string pooling = scope.word("pooling");
  if (pooling.starts_with("global")) return {pool_globally(scope, x)};
  if (!scope.has("pool_size")) {
    throw scope.error("pooling", "needs a window; add for example pool_size = 2,2");
  }
  const Window window = window_of(scope, x, scope.pair("pool_size"));
  const Value pixels = channels_last(x);
  const Value y =
      channels_first(pooling == "max" ? max_pool(pixels, window) : average_pool(pixels, window));
  for (const auto& [axis, along] : {std::pair{2, window.rows}, {3, window.columns}}) {
    if (scope.steps().lengths(x.dim(axis)) && along.after > 0)
      throw scope.error("padding", "would reach past the end of a recording; use valid");
    scope.steps().slide(x, y, axis, along);
  }
  return {y};
}

}  // namespace

std::vector<LayerType> pooling_layers() {
  return {{"pooling2d",
           "Takes the maximum or the average of each window. Padding never counts.",
           {{"pooling", Kind::kChoice, kRequired, "a global window is the whole image",
             "max average global_max global_average"},
            {"pool_size", Kind::kPair, kOptional, "the window's height and width, unless global"},
            {"stride", Kind::kPair, "1,1", "the steps between windows"},
            kPaddingKey},
           pool}};
}

}  // namespace nntrainer
