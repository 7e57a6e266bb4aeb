#include "ops/pooling.h"

#include "layers/layer.h"
#include "layers/types/padding.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

Window window_of(const Scope& scope, Value x, const std::array<int64_t, 2>& size) {
  const auto stride = scope.pair("stride");
  return with_padding(scope, {{size[0], stride[0]}, {size[1], stride[1]}}, x.dim(1).value(),
                      x.dim(2).value());
}

void check_global(const Scope& scope, Value x) {
  if (scope.pair("stride") != std::array<int64_t, 2>{1, 1}) {
    throw scope.error("stride", "does not suit global pooling; remove it");
  }
  if (window_of(scope, x, {1, 1}) != Window{}) {
    throw scope.error("padding", "does not suit global pooling; remove it");
  }
}

Value pool(const Scope& scope, Value x) {
  const std::string pooling = scope.word("pooling");
  if (pooling.starts_with("global")) {
    check_global(scope, x);
    return pooling == "global_max" ? global_max_pool(x) : global_average_pool(x);
  }
  if (!scope.has("pool_size")) {
    throw scope.error("pooling", "needs a window; add for example pool_size = 2,2");
  }
  const Window window = window_of(scope, x, scope.pair("pool_size"));
  return pooling == "max" ? max_pool(x, window) : average_pool(x, window);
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
           [](Scope& scope) {
             return Values{channels_first(pool(scope, channels_last(scope.input())))};
           }}};
}

}  // namespace nntrainer
