#include "ops/shape.h"

#include <algorithm>

#include "layers/layer.h"

namespace nntrainer {
namespace {

Values flatten(Scope& scope) {
  const Value x = scope.input();
  const int first = scope.axis("start_dimension");
  const int last = scope.axis("end_dimension");
  if (first > last) throw scope.error("start_dimension", "is after end_dimension; swap them");
  if (first == 1 && last == 3) return {flatten_samples(x)};
  Dims dims = x.dims();
  for (int axis = first; axis < last; ++axis) {
    dims[axis + 1] = dims[axis] * x.dim(axis + 1);
    dims[axis] = 1;
  }
  return {reshape(x, dims)};
}

Values reshape_samples(Scope& scope) {
  const Value x = scope.input();
  const std::string target = scope.text("target_shape");
  if (target == "-1") return {flatten_samples(x)};
  try {
    check_entry({{"target_shape", Kind::kShape, kRequired, ""}}, "target_shape", target);
  } catch (const Error& error) {
    throw error.at(scope.section().place("target_shape"));
  }
  const auto shape = scope.shape("target_shape");
  const int64_t count = Shape{shape[1], shape[2], shape[3]}.count();
  if (const Dim given = flatten_samples(x).dim(3); given != count) {
    throw scope.error("target_shape", "has ", count, " elements, but a sample has ", given,
                      "; they must agree");
  }
  return {reshape(x, {x.dim(0), shape[1], shape[2], shape[3]})};
}

Values permute(Scope& scope) {
  const std::vector<int64_t> order = scope.integers("direction");
  const std::vector<int64_t> axes = {1, 2, 3};
  if (!std::is_permutation(order.begin(), order.end(), axes.begin(), axes.end()))
    throw scope.error("direction", "must list each of 1, 2 and 3 once");
  return {transpose(scope.input(), {0, order[0], order[1], order[2]})};
}

Values join_inputs(Scope& scope) {
  const int usual_axis = scope.input().dim(1) == 1 ? 1 : 3;
  return {concat(scope.inputs(), scope.has("axis") ? scope.axis() : usual_axis)};
}

Values split_evenly(Scope& scope) {
  const int axis = scope.axis();
  const int64_t extent = scope.input().dim(axis).value();
  const int64_t count = scope.has("split_number") ? scope.integer("split_number") : extent;
  if (extent % count != 0)
    throw scope.error("split_number", "does not divide the ", extent, " on axis ", axis);
  if (count > kMaxOutputs)
    throw invalid(count, " parts are too many; set split_number to at most ", kMaxOutputs);
  Values parts;
  for (int64_t first = 0; first < extent; first += extent / count)
    parts.push_back(slice(scope.input(), axis, first, extent / count));
  return parts;
}

Values take_range(Scope& scope) {
  const int axis = scope.axis();
  const Dim& extent = scope.input().dim(axis);
  const int64_t start = scope.integer("start_index");
  const int64_t end = scope.integer("end_index");
  if (end <= start) throw scope.error("end_index", "must be above start_index; it is excluded");
  if (extent.is_constant() && end - 1 > extent.value()) {
    throw scope.error("end_index", "is past the ", extent, " on axis ", axis, "; use at most ",
                      extent + 1);
  }
  return {slice(scope.input(), axis, start - 1, end - start)};
}

Values channel_shuffle(Scope& scope) {
  const Value x = scope.input();
  const int64_t channels = x.dim(1).value();
  const int64_t groups = scope.integer("split_number");
  if (channels % groups != 0)
    throw scope.error("split_number", "does not divide the ", channels, " channels");
  // In the layout of the convolutions that usually stand on both sides.
  const Value pixels = channels_last(x);
  const Value grouped = reshape(pixels, {x.dim(0), x.dim(2), x.dim(3), groups, channels / groups});
  return {channels_first(reshape(move_axis(grouped, 3, 4), pixels.dims()))};
}

}  // namespace

std::vector<LayerType> shape_layers() {
  const Key axis{"axis", Kind::kCount, kRequired, "1, 2 or 3"};
  return {
      {"flatten",
       "Merges a range of axes into the last of them.",
       {{"start_dimension", Kind::kCount, "1", "the first axis"},
        {"end_dimension", Kind::kCount, "3", "the last axis"}},
       flatten},
      {"reshape",
       "Gives the same elements another shape.",
       {{"target_shape", Kind::kText, kRequired, "C:H:W, or -1 to flatten"}},
       reshape_samples},
      {"permute",
       "Reorders the axes.",
       {{"direction", Kind::kCounts, kRequired, "the input's axis for each of C, H and W"}},
       permute},
      {"concat",
       "Joins its inputs along an axis.",
       {{"axis", Kind::kCount, kOptional,
         "by default 1 if the first input has one channel, else 3"}},
       join_inputs,
       1,
       kAnyNumber},
      {"split",
       "Cuts an axis into equal parts, one for each output.",
       {axis,
        {"split_number", Kind::kCount, kOptional, "the parts; by default the size of the axis"}},
       split_evenly},
      {"slice",
       "Takes a range of an axis.",
       {axis,
        {"start_index", Kind::kCount, kRequired, "the first position, counted from 1"},
        {"end_index", Kind::kCount, kRequired, "the position after the last"}},
       take_range},
      {"channel_shuffle",
       "Interleaves groups of channels.",
       {{"split_number", Kind::kCount, kRequired, "the number of groups"}},
       channel_shuffle},
      {"multiout",
       "Every output is the input. Any layer can have several readers without it.",
       {},
       [](Scope& scope) { return Values(std::max(1, scope.outputs_read()), scope.input()); }},
      {"identity",
       "Output k is input k.",
       {},
       [](Scope& scope) { return scope.inputs(); },
       1,
       kAnyNumber},
  };
}

}  // namespace nntrainer
