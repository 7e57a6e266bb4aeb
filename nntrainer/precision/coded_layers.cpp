#include "precision/coded_layers.h"

#include <algorithm>
#include <set>

#include "graph/rewrite.h"
#include "kernels/codes/convolution.h"
#include "ops/convolution.h"
#include "ops/elementwise.h"
#include "ops/elementwise/clamp.h"
#include "ops/matmul.h"
#include "ops/matrix/coded_matrix.h"
#include "ops/pooling.h"
#include "ops/shape.h"
#include "precision/codes.h"

namespace nntrainer {
namespace {

using kernels::Function;

bool fits_bytes(const Grid& grid) {
  return grid.low <= 0 && grid.high >= 0 && grid.high - grid.low < 256;
}

bool only_moves(Value y) { return is_reshape(y) || transpose_order(y) || slice_call(y); }

bool is_zeros(Value y) { return scalar_of(is_broadcast(y) ? y.node().inputs[0] : y) == 0; }

/// The grid that all its numbers lie on, as far as a few steps back show.
std::optional<Grid> grid_of(Value y, int steps = 8) {
  if (const auto known = decoded(y)) return known->second;
  if (const auto rounded = rounded_to_grid(y))
    return fits_bytes(rounded->second) ? std::optional(rounded->second) : std::nullopt;
  const std::optional<PoolingCall> pooling = pooling_call(y);
  const bool selects = only_moves(y) || is_concat(y) ||
                       (pooling && pooling->method != PoolingCall::Method::kAverage);
  Values parts = selects && steps > 0 ? y.node().inputs : Values();
  std::erase_if(parts, is_zeros);
  std::optional<Grid> grid;
  for (const Value part : parts) {
    const std::optional<Grid> own = grid_of(part, steps - 1);
    if (!own || (grid && own != grid)) return std::nullopt;
    grid = own;
  }
  return grid;
}

/// Of a value that lies on the grid.
Value bytes_of(Value y, const Grid& grid) {
  if (const auto known = decoded(y)) return known->first;
  if (const auto rounded = rounded_to_grid(y)) return encode(rounded->first, grid);
  if (only_moves(y))
    return y.graph().add(y.node().op, {bytes_of(y.node().inputs[0], grid)}).output();
  return encode(y, grid);
}

/// The step of each filter or of all, if the weight is signed bytes times those. Else absent.
Value steps_of(Value weight, int filter_axis) {
  if (const auto coding = coding_of(weight)) {
    const kernels::Quantization* format = coding->signed_format();
    if (format == nullptr) return {};
    const Shape blocks = format->scale_shape();
    const bool suits =
        blocks[1 - filter_axis] == 1 &&
        (blocks[filter_axis] == 1 || blocks[filter_axis] == weight.dim(filter_axis).value());
    return suits ? weight.node().inputs[1] : Value();
  }
  if (const std::optional<Axes> order = transpose_order(weight))
    return steps_of(weight.node().inputs[0], static_cast<int>((*order)[filter_axis]));
  if (!applies(weight, Function::kMultiply)) return {};
  const Value codes = weight.node().inputs[0];
  if (!applies(codes, Function::kCast) || codes.node().inputs[0].dtype() != DType::kI8) return {};
  const Value steps = weight.node().inputs[1];
  return with_rank(steps, weight.rank()).dim(filter_axis) == product(steps.dims()) ? steps
                                                                                   : Value();
}

/// Without its input and its grids.
std::optional<CodedLayer> layer_of(Value y) {
  CodedLayer layer{};
  if (const std::optional<ConvolutionCall> call = convolution_call(y)) {
    layer = {.x = call->x,
             .weight = call->weight,
             .bias = call->bias,
             .window = call->window,
             .is_depthwise = call->groups > 1};
    // Padded images are held whole.
    constexpr int64_t kMostPadding = 64;
    const auto& [down, across] = call->window;
    if (std::max({down.before, down.after, across.before, across.after}) > kMostPadding)
      return std::nullopt;
    if (layer.is_depthwise)
      return y.dim(3) == call->groups && call->x.dim(3) == call->groups ? std::optional(layer)
                                                                        : std::nullopt;
  } else if (const auto rows = matmul_call(y); rows && !rows->transpose_a && y.rank() == 2) {
    layer = {
        .x = rows->a, .weight = rows->b, .bias = rows->bias, .filters_first = rows->transpose_b};
  } else {
    return std::nullopt;
  }
  const Dim weights = product(layer.weight.dims());
  if (!weights.is_constant() || weights == 0 ||
      weights.value() / y.dim(-1).value() > kernels::kMostCodedTerms)
    return std::nullopt;
  layer.steps = steps_of(layer.weight, layer.filters_first ? 0 : layer.weight.rank() - 1);
  return layer.steps ? std::optional(layer) : std::nullopt;
}

class Coder {
 public:
  Coder(const Values& trained, const std::function<bool(Value)>& are_frozen, const KeepPacked& keep)
      : are_frozen_(are_frozen), keep_(keep) {
    for (const Value parameter : trained) trained_.insert(&parameter.node());
  }

  Values rule(const Node& node) {
    if (std::ranges::any_of(node.inputs, [&](Value x) { return trained_.contains(&x.node()); }))
      trained_.insert(&node);
    const auto rounded = trained_.contains(&node) ? std::nullopt : rounded_to_grid(node.output());
    if (!rounded || !fits_bytes(rounded->second)) return {};
    const Value bytes = layer_bytes(rounded->first, rounded->second);
    return bytes ? Values{decode(bytes, rounded->second)} : Values();
  }

 private:
  /// The codes of `y` on the grid, if a layer can give them. Else absent.
  Value layer_bytes(Value y, const Grid& grid, const kernels::Clamp& clamp = {}) const {
    if (is_reshape(y) || transpose_order(y)) {
      const Value bytes = layer_bytes(y.node().inputs[0], grid, clamp);
      return bytes ? y.graph().add(y.node().op, {bytes}).output() : Value();
    }
    if (const auto own = clamp_of(y); own && !clamp.active())
      return layer_bytes(y.node().inputs[0], grid, *own);
    std::optional<CodedLayer> layer = layer_of(y);
    const std::optional<Grid> x_grid = layer ? grid_of(layer->x) : std::nullopt;
    if (!x_grid || !are_frozen_(layer->weight) || (layer->bias && !are_frozen_(layer->bias)))
      return {};
    layer->x = bytes_of(layer->x, *x_grid);
    layer->x_grid = *x_grid;
    layer->y_grid = grid;
    layer->clamp = clamp;
    return coded_layer(*layer, keep_);
  }

  std::set<const Node*> trained_;  // and all that follows from them
  const std::function<bool(Value)>& are_frozen_;
  const KeepPacked& keep_;
};

}  // namespace

Values with_coded_layers(std::span<const Value> roots, const Values& trained,
                         const std::function<bool(Value)>& are_frozen, const KeepPacked& keep) {
  if (!can_run_on_codes()) return {roots.begin(), roots.end()};
  Coder coder(trained, are_frozen, keep);
  return rewrite(roots, [&](const Node& node, const HasOneReader& /*has_one_reader*/) {
    return coder.rule(node);
  });
}

}  // namespace nntrainer
