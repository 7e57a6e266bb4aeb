#include <algorithm>
#include <cmath>
#include <utility>

#include "import/onnx/operators/operators.h"
#include "ops/batch_norm.h"
#include "ops/convolution.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/layer_norm.h"
#include "ops/pooling.h"
#include "ops/shape.h"

namespace nntrainer::onnx {
namespace {

using Integers = std::vector<int64_t>;

int spatial_rank(const Site& site) {
  const Value x = site.in();
  if (x.rank() != 3 && x.rank() != 4)
    throw unsupported("an input of the shape ", x.dims(), ", which is no row or image,");
  site.batch().require_within_sample(product({x.dims().begin() + 1, x.dims().end()}));
  return x.rank() - 2;
}

/// The first operand as N:H:W:C. A row is an image of height 1.
Value images(const Site& site) {
  const Value x = channels_last(site.in());
  return spatial_rank(site) == 2 ? x : reshape(x, {x.dim(0), 1, x.dim(1), x.dim(2)});
}

Value like_input(const Site& site, Value y) {
  return channels_first(spatial_rank(site) == 2 ? y : reshape(y, {y.dim(0), y.dim(2), y.dim(3)}));
}

/// An attribute with `groups` numbers for each spatial axis, with `neutral` for a row's height.
Integers per_axis(const Site& site, std::string_view attribute, int64_t neutral,
                  size_t groups = 1) {
  const size_t rank = spatial_rank(site);
  Integers numbers = site.get(attribute, Integers(rank * groups, neutral));
  if (numbers.size() != rank * groups ||
      std::any_of(numbers.begin(), numbers.end(),
                  [&](int64_t number) { return number < neutral || number > kLargestExtent; })) {
    throw invalid(attribute, " = ", join(numbers, ", "), " does not suit ", site.in().dims());
  }
  for (size_t k = 0; rank == 1 && k < groups; ++k) numbers.insert(numbers.begin() + 2 * k, neutral);
  return numbers;
}

/// The cells from the last stride's start to the end, without padding.
int64_t covered_by_last(const WindowAxis& axis, const Dim& extent) {
  return axis.stride == 1 ? 1 : (extent.value() - 1) % axis.stride + 1;
}

void pad_to_keep_size(WindowAxis& axis, const Dim& extent, bool more_after) {
  const int64_t total = std::max<int64_t>(axis.reach() - covered_by_last(axis, extent), 0);
  axis.before = more_after ? total / 2 : total - total / 2;
  axis.after = total - axis.before;
}

Window window(const Site& site, const Integers& sizes) {
  const Integers strides = per_axis(site, "strides", 1);
  const Integers dilations = per_axis(site, "dilations", 1);
  const Integers pads = per_axis(site, "pads", 0, 2);
  const std::string mode = site.text("auto_pad", "NOTSET");
  const auto along = [&](int k) {
    WindowAxis axis{sizes[k], strides[k], dilations[k], pads[k], pads[k + 2]};
    if (mode.starts_with("SAME"))
      pad_to_keep_size(axis, images(site).dim(1 + k), mode == "SAME_UPPER");
    return axis;
  };
  return {along(0), along(1)};
}

/// With the axes that ops/convolution.h asks for. TFLite's nodes tell where they have those.
Value filters(const Site& site) {
  if (site.has("nntrainer.filter_axes"))
    return site.weight(1, Role::kWeight, Axes(site.get("nntrainer.filter_axes", Integers())));
  if (spatial_rank(site) == 2) return site.weight(1, Role::kWeight, {2, 3, 1, 0});
  return with_rank(site.weight(1, Role::kWeight, {2, 1, 0}), 4);
}

Window window_of(const Site& site, Value weight) {
  return window(site, {weight.dim(0).value(), weight.dim(1).value()});
}

int64_t groups(const Site& site) {
  const int64_t count = site.integer("group", 1);
  if (count < 1) throw invalid("group = ", count, " must be positive");
  return count;
}

Results convolution_operator(Site& site) {
  const Value weight = filters(site);
  return like_input(
      site, convolution(images(site), weight, site.bias(2), window_of(site, weight), groups(site)));
}

Results transposed_convolution_operator(Site& site) {
  if (site.text("auto_pad", "NOTSET").starts_with("SAME")) throw unsupported("auto_pad");
  const Value weight = filters(site);
  const Integers extra = per_axis(site, "output_padding", 0);
  return like_input(
      site, transposed_convolution(images(site), weight, site.bias(2), window_of(site, weight),
                                   groups(site), {extra[0], extra[1]}));
}

/// ONNX Runtime places such windows elsewhere than the standard does.
void require_undisputed_padding(const Site& site, const WindowAxis& axis, const Dim& extent) {
  const std::string mode = site.text("auto_pad", "NOTSET");
  if (!mode.starts_with("SAME")) return;
  const int64_t unread = covered_by_last(axis, extent) - axis.reach();
  if (axis.reach() != axis.size || unread > (mode == "SAME_UPPER" ? 1 : 2))
    throw unsupported("auto_pad with dilations, or with strides far beyond the window,");
}

template <Value (*kPool)(Value, const Window&, const PoolingOptions&)>
Results pool(Site& site) {
  const PoolingOptions options{site.integer("ceil_mode", 0) != 0,
                               site.integer("count_include_pad", 0) != 0};
  const Value x = images(site);
  const Window cells = window(site, per_axis(site, "kernel_shape", 1));
  require_undisputed_padding(site, cells.rows, x.dim(1));
  require_undisputed_padding(site, cells.columns, x.dim(2));
  return like_input(site, kPool(x, cells, options));
}

template <Value (*kPool)(Value)>
Results global_pool(Site& site) {
  return like_input(site, kPool(images(site)));
}

/// Always with the stored statistics: a few samples on a device would spoil them.
Results batch_normalization(Site& site) {
  if (site.integer("training_mode", 0) != 0)
    throw invalid("this batch norm is in training mode; call model.eval() before exporting");
  const Value weight = site.weight(1, Role::kScale);
  const Value bias = site.weight(2, Role::kBias);
  const Value mean = site.weight(3, Role::kStatistic);
  const Value variance = site.weight(4, Role::kStatistic);
  return channels_first(batch_norm(channels_last(site.in()), mean, variance, weight, bias,
                                   site.real("epsilon", 1e-5F)));
}

/// The scale and bias have an entry for each channel or, in old files, for each group.
Value normalize_groups(const Site& site, const Dim& count) {
  const Value x = site.in();
  if (x.rank() < 2) throw invalid("an input of the shape ", x.dims(), " has no channels");
  const Dim size = product({x.dims().begin() + 1, x.dims().end()});
  site.batch().require_within_sample(size);
  const Value y =
      layer_norm(reshape(x, {x.dim(0), count, size / count}), {}, {}, site.real("epsilon", 1e-5F));
  const Value weight = site.weight(1, Role::kScale);
  const Dims column = {weight.dim(0), 1};
  return reshape(reshape(y, {x.dim(0), column[0], size / column[0]}) * reshape(weight, column) +
                     reshape(site.weight(2, Role::kBias), column),
                 x.dims());
}

/// Where a padded axis reads, for the modes that repeat cells.
int64_t padded_source(const std::string& mode, int64_t position, int64_t extent) {
  const auto wrapped = [&](int64_t period) { return (position % period + period) % period; };
  if (mode == "edge" || extent == 1) return std::clamp<int64_t>(position, 0, extent - 1);
  if (mode == "wrap") return wrapped(extent);
  if (mode == "symmetric")
    return std::min(wrapped(2 * extent), 2 * extent - 1 - wrapped(2 * extent));
  if (mode != "reflect") throw unsupported("mode = ", mode);
  return extent - 1 - std::abs(wrapped(2 * extent - 2) - (extent - 1));
}

Value pad_axis(const Site& site, Value x, int axis, Dim before, Dim after) {
  const Dim cut_before = site.is_negative(before) ? 0 - std::exchange(before, 0) : 0;
  const Dim cut_after = site.is_negative(after) ? 0 - std::exchange(after, 0) : 0;
  x = slice(x, axis, cut_before, x.dim(axis) - cut_before - cut_after);
  const std::string mode = site.text("mode", "constant");
  if (mode != "constant") {
    const int64_t extent = x.dim(axis).value();
    const int64_t count = (before + after + extent).value();
    if (extent < 1 || count < 1 || count > kLargestExtent)
      throw unsupported("padding ", extent, " to ", count);
    Integers sources;
    for (int64_t i = 0; i < count; ++i)
      sources.push_back(padded_source(mode, (i - before).value(), extent));
    return gather(x, vector_value(site.graph(), sources), axis);
  }
  const Value fill = site.has(2) ? reshape(site.in(2), {}) : scalar_like(x, site.real("value", 0));
  const auto filled = [&](const Dim& length) {
    Dims dims = x.dims();
    dims[axis] = length;
    return broadcast_to(fill, dims);
  };
  Values parts = {x};
  if (before != 0) parts.insert(parts.begin(), filled(before));
  if (after != 0) parts.push_back(filled(after));
  return concat(parts, axis);
}

Results pad_operator(Site& site) {
  Value x = site.in();
  const Dims pads = site.list(1, "pads");
  const std::vector<int> axes = listed_axes(site, 3);
  if (pads.size() != 2 * axes.size()) throw invalid("Pad needs two numbers for each axis");
  for (size_t k = 0; k < axes.size(); ++k) {
    if (pads[k] == 0 && pads[k + axes.size()] == 0) continue;
    site.batch().require_within_sample(x.dim(axes[k]));
    x = edit_axis(x, axes[k], [&](Value source, int axis) {
      return pad_axis(site, source, axis, pads[k], pads[k + axes.size()]);
    });
  }
  return x;
}

Results space_to_depth(Site& site) {
  const Value x = site.in();
  const Dim side = site.integer("blocksize", 1);
  const Dim rows = x.dim(2) / side;
  const Dim columns = x.dim(3) / side;
  const Value cells = reshape(x, {x.dim(0), x.dim(1), rows, side, columns, side});
  return reshape(transpose(cells, {0, 3, 5, 1, 2, 4}),
                 {x.dim(0), x.dim(1) * side * side, rows, columns});
}

/// The mean over neighbouring channels is a pooling along them.
Results local_response_norm(Site& site) {
  const Value x = images(site);
  const int64_t size = site.integer("size", 0);
  if (size < 1 || size > kLargestExtent) throw invalid("size = ", size, " is out of range");
  const Value squares = reshape(x * x, {x.dim(0), x.dim(1) * x.dim(2), x.dim(3), 1});
  const Value means = average_pool(
      squares, {{1, 1, 1, 0, 0}, {size, 1, 1, (size - 1) / 2, size / 2}}, {.count_padding = true});
  const Value base = reshape(means, x.dims()) * site.real("alpha", 1e-4F) + site.real("bias", 1);
  return like_input(site, x / pow(base, site.real("beta", 0.75F)));
}

Results depth_to_space(Site& site) {
  const Value x = site.in();
  const Dim side = site.integer("blocksize", 1);
  const Dim channels = x.dim(1) / (side * side);
  const Value cells =
      site.text("mode", "DCR") == "DCR"
          ? transpose(reshape(x, {x.dim(0), side, side, channels, x.dim(2), x.dim(3)}),
                      {0, 3, 4, 1, 5, 2})
          : transpose(reshape(x, {x.dim(0), channels, side, side, x.dim(2), x.dim(3)}),
                      {0, 1, 4, 2, 5, 3});
  return reshape(cells, {x.dim(0), channels, x.dim(2) * side, x.dim(3) * side});
}

}  // namespace

Operators image_operators() {
  return {
      {"Conv", convolution_operator,
       "auto_pad dilations group kernel_shape pads strides nntrainer.filter_axes"},
      {"ConvTranspose", transposed_convolution_operator,
       "auto_pad dilations group kernel_shape output_padding pads strides nntrainer.filter_axes"},
      {"MaxPool", pool<max_pool>,
       "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
      {"AveragePool", pool<average_pool>,
       "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
      {"GlobalMaxPool", global_pool<global_max_pool>},
      {"GlobalAveragePool", global_pool<global_average_pool>},
      {"BatchNormalization", batch_normalization, "epsilon momentum training_mode"},
      {"InstanceNormalization",
       [](Site& s) -> Results { return normalize_groups(s, s.in().dim(1)); }, "epsilon"},
      {"GroupNormalization",
       [](Site& s) -> Results { return normalize_groups(s, s.integer("num_groups", 1)); },
       "epsilon num_groups stash_type"},
      {"Pad", pad_operator, "mode pads value"},
      {"SpaceToDepth", space_to_depth, "blocksize"},
      {"LRN", local_response_norm, "alpha beta bias size"},
      {"DepthToSpace", depth_to_space, "blocksize mode"},
  };
}

}  // namespace nntrainer::onnx
