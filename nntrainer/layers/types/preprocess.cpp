#include <cmath>

#include "layers/layer.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/random.h"
#include "ops/reduce.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

constexpr int kHeight = 2;
constexpr int kWidth = 3;

/// In [0, 1), one for each sample and axis.
Value draw(Scope& scope, int axis) {
  return random_uniform(scope.random_key(), cat(scope.name(), "(", axis, ")"),
                        {scope.input().dim(0), 1, 1, 1});
}

Value flip(Scope& scope, Value x, int axis) {
  const auto last = static_cast<double>(x.dim(axis).value() - 1);
  const Value mirrored = gather(x, last - iota(x.graph(), x.dim(axis)), axis);
  return where(less(draw(scope, axis), scalar_like(x, 0.5)), mirrored, x);
}

Values preprocess_flip(Scope& scope) {
  Value x = scope.input();
  if (!scope.training()) return {x};
  if (scope.word("flip_direction") != "vertical") x = flip(scope, x, kWidth);
  if (scope.word("flip_direction") != "horizontal") x = flip(scope, x, kHeight);
  return {x};
}

/// `reach` is a share of the extent, at most 1, so one reflection at a border is enough.
Value shift(Scope& scope, Value x, int axis, double reach) {
  const auto extent = static_cast<double>(x.dim(axis).value());
  const Value distance = (2 * draw(scope, axis) - 1) * (reach * extent);
  // The cast rounds down only what is positive.
  const Value pixels = cast(distance + (extent + 0.5), DType::kI32) - extent;
  Dims along(x.rank(), 1);
  along[axis] = x.dim(axis);
  Value source = reshape(iota(x.graph(), x.dim(axis)), along) - pixels;
  source = where(less(source, scalar_like(source, 0)), -1 - source, source);
  source = where(less(source, scalar_like(source, extent)), source, (2 * extent - 1) - source);
  return gather_elements(x, source, axis);
}

Values preprocess_translate(Scope& scope) {
  const double reach = std::abs(scope.real("random_translate"));
  if (reach > 1) throw scope.error("random_translate", "is a share of the image; use at most 1");
  if (!scope.training() || reach == 0) return scope.inputs();
  return {shift(scope, shift(scope, scope.input(), kWidth, reach), kHeight, reach)};
}

Values preprocess_l2norm(Scope& scope) {
  const Value rows = flatten_samples(scope.input());
  const Value squares = sum(rows * rows, {3});
  // The root has no slope at 0, so it never sees one.
  const Value is_zero = equal(squares, scalar_like(rows, 0));
  const Value norm = where(is_zero, squares, sqrt(where(is_zero, scalar_like(rows, 1), squares)));
  return {reshape(rows / (norm + scope.real("epsilon")), scope.input().dims())};
}

}  // namespace

std::vector<LayerType> preprocess_layers() {
  return {
      {"preprocess_l2norm",
       "Divides each sample by its Euclidean norm.",
       {{"epsilon", Kind::kPositive, "0.001", "added to the norm"}},
       preprocess_l2norm},
      {"preprocess_flip",
       "In training, mirrors each sample in each allowed direction half of the time.",
       {{"flip_direction", Kind::kChoice, "horizontal_and_vertical", "the allowed directions",
         "horizontal vertical horizontal_and_vertical"}},
       preprocess_flip},
      {"preprocess_translate",
       "In training, shifts each sample by whole pixels at random and reflects it at the borders.",
       {{"random_translate", Kind::kReal, kRequired,
         "the largest shift, as a share of the width and height"}},
       preprocess_translate},
  };
}

}  // namespace nntrainer
