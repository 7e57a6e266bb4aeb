#include <algorithm>

#include "layers/layer.h"
#include "ops/layer_norm.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

/// Rising.
std::vector<int64_t> listed_axes(const Scope& scope) {
  std::vector<int64_t> axes = scope.integers("axis");
  std::sort(axes.begin(), axes.end());
  if (axes.front() < 1 || axes.back() > 3 ||
      std::adjacent_find(axes.begin(), axes.end()) != axes.end()) {
    throw scope.error("axis", "does not suit; list some of 1 (C), 2 (H) and 3 (W), each once");
  }
  return axes;
}

/// The scale or the shift as one row. It is stored with the shape of the listed axes.
Value declare(Scope& scope, std::string name, Role role, std::string_view initializer_key) {
  Shape shape;
  Shape bin_shape = Shape::filled(4, 1);
  for (const int64_t listed : listed_axes(scope)) {
    const int axis = static_cast<int>(listed);
    bin_shape[axis] = scope.input().dim(axis).value();
    shape.push_back(bin_shape[axis]);
  }
  const Value stored =
      scope.parameter({.name = std::move(name),
                       .role = role,
                       .shape = shape,
                       .initializer = named_initializer(scope.word(initializer_key), bin_shape)});
  return reshape(stored, {shape.count()});
}

/// Applies `normalize` to the input with the listed axes merged into the last one.
Value over_listed_axes(const Scope& scope, const std::function<Value(Value)>& normalize) {
  const std::vector<int64_t> listed = listed_axes(scope);
  Axes order;
  for (int axis = 0; axis < 4; ++axis) {
    if (!std::binary_search(listed.begin(), listed.end(), axis)) order.push_back(axis);
  }
  const int kept = order.rank();
  for (const int64_t axis : listed) order.push_back(axis);
  const Value x = transpose(scope.input(), order);
  Dims rows(x.dims().begin(), x.dims().begin() + kept);
  rows.push_back(product(Dims(x.dims().begin() + kept, x.dims().end())));
  return transpose(reshape(normalize(reshape(x, rows)), x.dims()), inverse_permutation(order));
}

Values layer_normalization(Scope& scope) {
  const Value scale = declare(scope, "weight", Role::kScale, "gamma_initializer");
  const Value shift = declare(scope, "bias", Role::kBias, "beta_initializer");
  return {over_listed_axes(
      scope, [&](Value x) { return layer_norm(x, scale, shift, scope.real("epsilon")); })};
}

Values rms_normalization(Scope& scope) {
  const Value scale = declare(scope, "weight", Role::kScale, "gamma_initializer");
  return {
      over_listed_axes(scope, [&](Value x) { return rms_norm(x, scale, scope.real("epsilon")); })};
}

}  // namespace

std::vector<LayerType> layer_normalization_layers() {
  constexpr std::string_view kAxisHelp = "the axes that statistics are taken over, from 1 to 3";
  const Keys shared = {
      {"epsilon", Kind::kPositive, "0.001", "added under the square root"},
      {"gamma_initializer", Kind::kChoice, "ones", "how the scale starts", kInitializerNames},
      {"weight_decay", Kind::kNonNegative, "0", "adds this times the scale to its gradient"}};
  const Keys shift = {
      {"beta_initializer", Kind::kChoice, "zeros", "how the shift starts", kInitializerNames},
      {"bias_decay", Kind::kNonNegative, "0", "adds this times the shift to its gradient"}};
  return {
      {"layer_normalization",
       "Brings each sample to mean 0 and variance 1 over some axes, then scales and shifts it.",
       Keys{{"axis", Kind::kIndices, kRequired, kAxisHelp}} + shared + shift, layer_normalization},
      {"rms_norm", "Divides each sample by its root mean square over some axes, then scales it.",
       Keys{{"axis", Kind::kIndices, "3", kAxisHelp}} + shared, rms_normalization}};
}

}  // namespace nntrainer
