#include "ops/convolution.h"

#include "layers/layer.h"
#include "layers/steps.h"
#include "layers/types/padding.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

/// The input channels that each filter sees.
int64_t group_channels(const Scope& scope) {
  const int64_t groups = scope.integer("groups");
  const auto require_divides = [&](int64_t count, std::string_view what) {
    if (count % groups == 0) return;
    throw scope.error("groups", "does not divide the ", count, what, "; use a divisor of ", count);
  };
  const int64_t channels = scope.input().dim(1).value();
  require_divides(channels, " input channels");
  require_divides(scope.integer("filters"), " filters");
  return channels / groups;
}

Window image_window(const Scope& scope) {
  const auto axis = [&](int k) {
    return WindowAxis{scope.pair("kernel_size")[k], scope.pair("stride")[k],
                      scope.pair("dilation")[k]};
  };
  const Value x = scope.input();
  return with_padding(scope, {axis(0), axis(1)}, x.dim(2), x.dim(3));
}

/// Behind the end of a recording a filter sees zeros, as it would if the recording were alone.
Values convolve(Scope& scope, Value weight, const Window& window) {
  const Value x = scope.input();
  Steps& steps = scope.steps();
  const Value y = channels_first(convolution(channels_last(steps.fill(x, 0)), weight,
                                             scope.bias(scope.integer("filters")), window,
                                             scope.integer("groups")));
  steps.slide(x, y, 2, window.rows);
  steps.slide(x, y, 3, window.columns);
  return {y};
}

Values conv2d(Scope& scope) {
  const Window window = image_window(scope);
  const int64_t filters = scope.integer("filters");
  const Value weight = scope.parameter(
      {.name = "weight",
       .role = Role::kWeight,
       .shape = {window.rows.size, window.columns.size, group_channels(scope), filters},
       .torch_axes = {3, 2, 0, 1},
       .bin_axes = {3, 2, 0, 1}});
  return convolve(scope, weight, window);
}

Values conv1d(Scope& scope) {
  const Value x = scope.input();
  if (x.dim(2) != 1) {
    throw invalid("conv1d takes channels:1:width, but its input has height ", x.dim(2),
                  "; reshape it, or use conv2d");
  }
  const WindowAxis axis = with_padding(
      scope,
      WindowAxis{scope.integer("kernel_size"), scope.integer("stride"), scope.integer("dilation")},
      x.dim(3));
  const int64_t channels = group_channels(scope);
  const int64_t filters = scope.integer("filters");
  // The fans are those of a conv2d of height 1.
  const Value weight =
      scope.parameter({.name = "weight",
                       .role = Role::kWeight,
                       .shape = {axis.size, channels, filters},
                       .torch_axes = {2, 1, 0},
                       .bin_axes = {2, 1, 0},
                       .initializer = named_initializer(scope.word("weight_initializer"),
                                                        {filters, channels, 1, axis.size})});
  // NNTrainer's files hold this layer's bias even when it is disabled.
  if (scope.flag("disable_bias")) {
    scope.set_bin_layout({{"weight"}, {.parameter = "", .disabled_bias = filters}});
  }
  return convolve(scope, with_rank(weight, 4), {{}, axis});
}

Values conv2dtranspose(Scope& scope) {
  const Value x = scope.input();
  const Window window = image_window(scope);
  const int64_t filters = scope.integer("filters");
  const Value weight =
      scope.parameter({.name = "weight",
                       .role = Role::kWeight,
                       .shape = {window.rows.size, window.columns.size, filters, x.dim(1).value()},
                       .torch_axes = {3, 2, 0, 1},
                       .bin_axes = {2, 3, 0, 1}});
  return {channels_first(
      transposed_convolution(channels_last(x), weight, scope.bias(filters), window))};
}

Keys window_keys(Kind extents, const Key& padding) {
  return Keys{{"filters", Kind::kCount, kRequired, "the channels of the output"},
              {"kernel_size", extents, kRequired, "the taps of a filter"},
              {"stride", extents, "1", "the step between windows"},
              {"dilation", extents, "1", "the step between taps"},
              padding} +
         weight_keys();
}

}  // namespace

std::vector<LayerType> convolution_layers() {
  const Keys groups = {{"groups", Kind::kCount, "1",
                        "splits channels and filters into this many separate convolutions"}};
  return {{"conv2d", "Slides filters over height and width.",
           window_keys(Kind::kPair, kPaddingKey) + groups, conv2d},
          {"conv1d", "Slides filters along the width of a channels:1:width input.",
           window_keys(Kind::kCount, kPadding1dKey) + groups, conv1d},
          {"conv2dtranspose", "The adjoint of conv2d: the stride enlarges, and padding crops.",
           window_keys(Kind::kPair, kPaddingKey), conv2dtranspose}};
}

}  // namespace nntrainer
